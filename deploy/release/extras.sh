#!/usr/bin/env bash
# Writes what a release holds beside the binary into the folder $1: shell
# completions, and the licence of everything that is linked or embedded.
set -euo pipefail
out=${1:?usage: extras.sh DIR}
mkdir -p "$out/completions"
export CGO_ENABLED=0

for shell in bash zsh fish powershell; do
	go run -trimpath ./cmd/rehearse completion "$shell" >"$out/completions/rehearse.${shell/powershell/ps1}"
done

# Prints a name and a folder on each line. Some modules are linked on one system only.
components() {
	echo "Go $(go env GOROOT)"
	local format='{{with .Module}}{{if not .Main}}{{.Path}}@{{.Version}} {{.Dir}}{{end}}{{end}}'
	for os in linux darwin windows; do
		GOOS=$os go list -deps -f "$format" ./cmd/rehearse
	done
	echo "uplot internal/report/page/uplot"
}

components | sort -u | while read -r name dir; do
	files=$(find "$dir" -maxdepth 1 -type f \
		\( -iname 'licen[cs]e*' -o -iname 'copying*' -o -iname 'notice*' -o -iname patents \) | sort)
	if [[ -z $files ]]; then
		echo "extras.sh: found no licence for $name in $dir" >&2
		exit 1
	fi
	while read -r file; do
		printf '==== %s: %s ====\n\n%s\n\n' "$name" "$(basename "$file")" "$(cat "$file")"
	done <<<"$files"
done >"$out/THIRD_PARTY_LICENSES"

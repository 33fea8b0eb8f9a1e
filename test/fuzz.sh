#!/usr/bin/env bash
# Runs every fuzz target in turn. Usage: test/fuzz.sh [TIME_EACH [GO_TEST_FLAGS...]]
set -euo pipefail
cd "$(dirname "$0")/.."
status=0
while IFS=: read -r file declaration; do
	target=${declaration#func }
	echo "== $target in $file"
	go test "./$(dirname "$file")" -run '^$' -fuzz "^$target\$" -fuzztime "${1:-20s}" "${@:2}" || status=1
done < <(git grep -o '^func Fuzz[A-Za-z0-9]*' -- '*_test.go')
exit $status

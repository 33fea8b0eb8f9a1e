#!/usr/bin/env bash
# Runs the Katib service under Katib's own controllers and webhooks, on a private API server and etcd.
#
# Usage: test/katib-cluster.sh [FLAGS OF GO TEST]
# Needs Linux, root and unshare. It installs its tools with micromamba unless they are in
# $REHEARSE_KATIB_TOOLS/bin already: etcd, kube-apiserver, kubectl and yq 4.
set -euo pipefail
cd "$(dirname "$0")/katibclient"

if [[ $EUID != 0 ]]; then
	echo "this needs root, to give pods their mounts and users" >&2
	exit 2
fi

tools=${REHEARSE_KATIB_TOOLS:-${TMPDIR:-/tmp}/rehearse-tools-katib}
for tool in etcd kube-apiserver kubectl yq; do
	if [[ ! -x $tools/bin/$tool ]]; then
		# The Kubernetes release is the one whose libraries Katib uses.
		micromamba create -q -y -p "$tools" --override-channels -c conda-forge \
			etcd kubernetes-server=1.34 kubernetes-client=1.34 go-yq=4
	fi
done

# -mod=mod follows the main module's versions.
KATIB_TEST_TOOLS=$tools/bin CGO_ENABLED=0 go test -mod=mod -vet=off -count=1 -timeout=30m ./cluster "$@"

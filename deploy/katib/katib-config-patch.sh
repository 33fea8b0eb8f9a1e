#!/usr/bin/env bash
# Points Katib's algorithms at another image. Needs kubectl and yq 4 (mikefarah/yq).
#
#   deploy/katib/katib-config-patch.sh REGISTRY/rehearse-katib:TAG [NAMESPACE [ALGORITHM... | all]]
#
# The namespace is kubeflow and the algorithm pbt unless they are given. "all" stands
# for the algorithms in katib-config.yaml beside this script.
#
# Katib keeps its configuration as one YAML string inside the ConfigMap, so a plain patch would
# replace every entry. This changes an entry's image and keeps the rest, or adds a missing entry.
set -euo pipefail
export IMAGE=${1:?give the image}
namespace=${2:-kubeflow}
algorithms=${*:3}
ENTRIES=$(dirname "$0")/katib-config.yaml
export ENTRIES

if [[ $(yq --version 2>&1) != *mikefarah* ]]; then
	echo "this needs yq 4 from github.com/mikefarah/yq; the Python program of that name will not do" >&2
	exit 2
fi
served=$(yq '[.runtime.suggestions[].algorithmName] | join(" ")' "$ENTRIES")
if [[ $algorithms == all ]]; then
	algorithms=$served
fi

map=$(kubectl --namespace "$namespace" get configmap katib-config --output yaml)
CONFIG=$(yq --exit-status '.data["katib-config.yaml"]' <<<"$map")
export ALGORITHM CONFIG
for ALGORITHM in ${algorithms:-pbt}; do
	if [[ " $served " != *" $ALGORITHM "* ]]; then
		echo "the image does not serve $ALGORITHM; give all, or some of: $served" >&2
		exit 2
	fi
	named='select(.algorithmName == strenv(ALGORITHM))'
	if [[ -z $(yq ".runtime.suggestions[] | $named" <<<"$CONFIG") ]]; then
		CONFIG=$(yq ".runtime.suggestions += [load(strenv(ENTRIES)).runtime.suggestions[] | $named]" <<<"$CONFIG")
	fi
	CONFIG=$(yq "(.runtime.suggestions[] | $named | .image) = strenv(IMAGE)" <<<"$CONFIG")
done
yq '.data["katib-config.yaml"] = strenv(CONFIG)' <<<"$map" | kubectl --namespace "$namespace" replace --filename -

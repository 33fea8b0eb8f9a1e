#!/usr/bin/env bash
# Points Katib's pbt algorithm at another image. Needs kubectl and yq 4 (mikefarah/yq).
#
#   deploy/katib/katib-config-patch.sh REGISTRY/rehearse-katib:TAG [NAMESPACE]
#
# Katib keeps its configuration as one YAML string inside the ConfigMap, so a
# plain patch would replace every entry. This changes one field and keeps the rest.
set -euo pipefail
export IMAGE=${1:?give the image}
namespace=${2:-kubeflow}

kubectl --namespace "$namespace" get configmap katib-config --output yaml |
	yq '.data["katib-config.yaml"] |= (from_yaml
		| (.runtime.suggestions[] | select(.algorithmName == "pbt") | .image) = strenv(IMAGE)
		| to_yaml)' |
	kubectl --namespace "$namespace" replace --filename -

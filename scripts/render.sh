#!/usr/bin/env bash
# Writes manifests/install and config/ from the chart. With --check, fails if they differ from it.
set -euo pipefail
cd "$(dirname "$0")/.."

case "${1-}" in
  "" | --check) ;;
  *) echo "usage: $0 [--check]" >&2 && exit 2 ;;
esac

readonly KUBERNETES=v1.34.3 NAMESPACE=slicepack-system
readonly NOTICE="# Rendered from charts/slicepack by scripts/render.sh."
readonly FOLDERS=(config manifests/install)

chart() {
  helm template slicepack charts/slicepack --kubeconfig /dev/null --namespace "$NAMESPACE" \
    --kube-version "$KUBERNETES" "$@"
}

# One file of the chart's ConfigMap.
configuration() {
  chart --show-only templates/configmap.yaml |
    awk -v key="  $1: |" '/^    / && inside { print substr($0, 5); next } { inside = ($0 == key) }'
}

out=$(mktemp -d)
trap 'rm -rf "$out"' EXIT
(cd "$out" && mkdir -p "${FOLDERS[@]}")

{
  printf '%s\n' "$NOTICE" "apiVersion: v1" "kind: Namespace" "metadata:" "  name: $NAMESPACE"
  chart | sed -e '/^# Source: /d' -e '/app.kubernetes.io\/managed-by: /d' -e '/^$/d'
} >"$out/manifests/install/slicepack.yaml"

cat >"$out/manifests/install/kustomization.yaml" <<YAML
$NOTICE
# Name your image, and your cluster's version, in an overlay: see docs/install.md.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources: [slicepack.yaml]
YAML

{
  echo "$NOTICE"
  echo "# For one kube-scheduler beside one \`slicepack serve\`. Outside a pod, add the key kubeconfig"
  echo "# under clientConnection: kube-scheduler ignores its --kubeconfig flag when it has --config."
  configuration kube-scheduler.yaml | sed '/^leaderElection:/,$d'
  printf '%s\n' "leaderElection:" "  leaderElect: false"
} >"$out/config/kube-scheduler.yaml"

for folder in "${FOLDERS[@]}"; do
  if [[ ${1-} != --check ]]; then
    mkdir -p "$folder"
    cp "$out/$folder"/* "$folder"
  elif ! diff -ru "$folder" "$out/$folder"; then
    echo "$folder differs from the chart. Change the chart, then run scripts/render.sh." >&2
    exit 1
  fi
done

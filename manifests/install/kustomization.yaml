# Rendered from charts/slicepack by scripts/render.sh.
# Name your image, and your cluster's version, in an overlay: see docs/install.md.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources: [slicepack.yaml]

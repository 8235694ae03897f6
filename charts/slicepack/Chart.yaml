apiVersion: v2
name: slicepack
description: A second scheduler that places TPU gangs whole, on one slice
type: application
version: 0.3.0
appVersion: 0.3.0
# "-0" admits vendors' versions, such as v1.34.3-gke.100.
kubeVersion: ">=1.32.0-0"
keywords: [scheduler, tpu, gang-scheduling, gke]

apiVersion: slicepack.io/v1alpha1
kind: Config
capacity:
  formSlices: true
  strandedAfter: 10s
  taintStranded: true
directBinding: true
gangs:
  assembleTimeout: 60s
  restartGrace: 60s
  starvationTimeout: 10s
nominate: true
schedulerName: slicepack
teams:
  pretrain:
    guaranteed:
      tpu-v5p-slice: 16
      tpu7x: 8
    namespaces:
    - pretrain-*
    weight: 2
  research:
    guaranteed:
      tpu-v6e-slice: 8
    limit:
      tpu-v6e-slice: 64
    namespaces:
    - research

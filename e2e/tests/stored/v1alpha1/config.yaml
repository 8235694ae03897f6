apiVersion: slicepack.io/v1alpha1
kind: Config
schedulerName: slicepack
nominate: true
scarceResources:
  google.com/tpu: {weight: 1}
  nvidia.com/gpu: {weight: 1}
scoring:
  avoidanceWeight: 1
  fitWeight: 0
  fit:
    resources:
      cpu: {strategy: LeastAllocated, weight: 1}
      memory: {strategy: LeastAllocated, weight: 1}
gangs:
  assembleTimeout: 60s
  starvationTimeout: 5m
  preemption: true
  relocateAfter: never

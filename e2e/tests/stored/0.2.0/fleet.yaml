# The nodes and the Slice, with the marks of 0.2.0.
# Read from an API server after commit 1e59de3 had run on it. Fields were only left out.
- apiVersion: v1
  kind: Node
  metadata:
    name: broken-a-0
    uid: 22947b0b-2b86-4823-a389-7d858117c472
    creationTimestamp: '2027-01-02T10:39:25Z'
    labels:
      cloud.google.com/gke-accelerator-count: '4'
      cloud.google.com/gke-nodepool: broken-a
      cloud.google.com/gke-tpu-accelerator: tpu-v5-lite-podslice
      cloud.google.com/gke-tpu-topology: 2x4
      kubernetes.io/hostname: broken-a-0
  spec:
    taints: &taints
    - {key: google.com/tpu, value: present, effect: NoSchedule}
    - key: status-taint.cluster-autoscaler.kubernetes.io/slicepack-stranded
      value: slicepack
      effect: NoSchedule
  status: &status
    allocatable: {cpu: '180', google.com/tpu: '4', memory: 720Gi, pods: '110'}
    conditions: [{type: Ready, status: 'True'}]
- apiVersion: v1
  kind: Node
  metadata:
    name: broken-b-0
    uid: ab39c39b-2571-472f-9103-2841b0d88838
    creationTimestamp: '2027-01-02T10:39:25Z'
    labels:
      cloud.google.com/gke-accelerator-count: '4'
      cloud.google.com/gke-nodepool: broken-b
      cloud.google.com/gke-tpu-accelerator: tpu-v5-lite-podslice
      cloud.google.com/gke-tpu-topology: 2x4
      kubernetes.io/hostname: broken-b-0
  spec:
    taints: *taints
  status: *status
- apiVersion: v1
  kind: Node
  metadata:
    name: cube-0
    uid: 2275bade-2fd5-4510-8ffa-0e5b618e66a0
    creationTimestamp: '2027-01-02T10:39:25Z'
    labels:
      cloud.google.com/gce-topology-block: a
      cloud.google.com/gke-accelerator-count: '4'
      cloud.google.com/gke-accelerator-topology-mode: PROVISION_ONLY
      cloud.google.com/gke-nodepool: cube
      cloud.google.com/gke-tpu-accelerator: tpu7x
      cloud.google.com/gke-tpu-partition-2x2x1-id: cube-2x2x1-0
      cloud.google.com/gke-tpu-partition-2x2x1-state: HEALTHY
      cloud.google.com/gke-tpu-partition-2x2x2-id: cube-2x2x2-0
      cloud.google.com/gke-tpu-partition-2x2x2-state: HEALTHY
      cloud.google.com/gke-tpu-partition-2x2x4-id: cube-2x2x4-0
      cloud.google.com/gke-tpu-partition-2x2x4-state: HEALTHY
      cloud.google.com/gke-tpu-partition-2x4x4-id: cube-2x4x4-0
      cloud.google.com/gke-tpu-partition-2x4x4-state: HEALTHY
      cloud.google.com/gke-tpu-partition-4x4x4-id: cube-4x4x4-0
      cloud.google.com/gke-tpu-partition-4x4x4-state: HEALTHY
      cloud.google.com/gke-tpu-slice: slicepack-2x2x2-77cd494cdfc10d98
      cloud.google.com/gke-tpu-topology: 2x2x2
      kubernetes.io/hostname: cube-0
  spec:
    taints: &taints2 [{key: google.com/tpu, value: present, effect: NoSchedule}]
  status: *status
- apiVersion: v1
  kind: Node
  metadata:
    name: cube-1
    uid: 24ea5e72-f632-41e9-a40c-07538948e2e4
    creationTimestamp: '2027-01-02T10:39:25Z'
    labels:
      cloud.google.com/gce-topology-block: a
      cloud.google.com/gke-accelerator-count: '4'
      cloud.google.com/gke-accelerator-topology-mode: PROVISION_ONLY
      cloud.google.com/gke-nodepool: cube
      cloud.google.com/gke-tpu-accelerator: tpu7x
      cloud.google.com/gke-tpu-partition-2x2x1-id: cube-2x2x1-1
      cloud.google.com/gke-tpu-partition-2x2x1-state: HEALTHY
      cloud.google.com/gke-tpu-partition-2x2x2-id: cube-2x2x2-0
      cloud.google.com/gke-tpu-partition-2x2x2-state: HEALTHY
      cloud.google.com/gke-tpu-partition-2x2x4-id: cube-2x2x4-0
      cloud.google.com/gke-tpu-partition-2x2x4-state: HEALTHY
      cloud.google.com/gke-tpu-partition-2x4x4-id: cube-2x4x4-0
      cloud.google.com/gke-tpu-partition-2x4x4-state: HEALTHY
      cloud.google.com/gke-tpu-partition-4x4x4-id: cube-4x4x4-0
      cloud.google.com/gke-tpu-partition-4x4x4-state: HEALTHY
      cloud.google.com/gke-tpu-slice: slicepack-2x2x2-77cd494cdfc10d98
      cloud.google.com/gke-tpu-topology: 2x2x2
      kubernetes.io/hostname: cube-1
  spec:
    taints: *taints2
  status: *status
- apiVersion: v1
  kind: Node
  metadata:
    name: pool-0-0
    uid: 875a837c-bc30-482e-805e-6146d29abfae
    creationTimestamp: '2027-01-02T10:39:25Z'
    labels:
      cloud.google.com/gke-accelerator-count: '4'
      cloud.google.com/gke-nodepool: pool-0
      cloud.google.com/gke-tpu-accelerator: tpu-v6e-slice
      cloud.google.com/gke-tpu-topology: 2x4
      kubernetes.io/hostname: pool-0-0
  spec:
    taints: *taints2
  status: *status
- apiVersion: v1
  kind: Node
  metadata:
    name: pool-0-1
    uid: 80c0a14f-c68e-44a3-8174-67602cc7989e
    creationTimestamp: '2027-01-02T10:39:25Z'
    labels:
      cloud.google.com/gke-accelerator-count: '4'
      cloud.google.com/gke-nodepool: pool-0
      cloud.google.com/gke-tpu-accelerator: tpu-v6e-slice
      cloud.google.com/gke-tpu-topology: 2x4
      kubernetes.io/hostname: pool-0-1
  spec:
    taints: *taints2
  status: *status
- apiVersion: v1
  kind: Node
  metadata:
    name: pool-1-0
    uid: e28dedae-9028-4dd7-8134-1c560c170d32
    creationTimestamp: '2027-01-02T10:39:25Z'
    labels:
      cloud.google.com/gke-accelerator-count: '4'
      cloud.google.com/gke-nodepool: pool-1
      cloud.google.com/gke-tpu-accelerator: tpu-v6e-slice
      cloud.google.com/gke-tpu-topology: 2x4
      kubernetes.io/hostname: pool-1-0
  spec:
    taints: *taints2
  status: *status
- apiVersion: v1
  kind: Node
  metadata:
    name: pool-1-1
    uid: d7ef4d24-706c-4bad-813e-a51a686bcb1f
    creationTimestamp: '2027-01-02T10:39:25Z'
    labels:
      cloud.google.com/gke-accelerator-count: '4'
      cloud.google.com/gke-nodepool: pool-1
      cloud.google.com/gke-tpu-accelerator: tpu-v6e-slice
      cloud.google.com/gke-tpu-topology: 2x4
      kubernetes.io/hostname: pool-1-1
  spec:
    taints: *taints2
  status: *status
- apiVersion: v1
  kind: Node
  metadata:
    name: pool-2-0
    uid: 9c138041-b7cc-48e4-9e81-58532fbfde39
    creationTimestamp: '2027-01-02T10:39:25Z'
    labels:
      cloud.google.com/gke-accelerator-count: '4'
      cloud.google.com/gke-nodepool: pool-2
      cloud.google.com/gke-tpu-accelerator: tpu-v6e-slice
      cloud.google.com/gke-tpu-topology: 2x4
      kubernetes.io/hostname: pool-2-0
  spec:
    taints: *taints2
  status: *status
- apiVersion: v1
  kind: Node
  metadata:
    name: pool-2-1
    uid: 82e64b6a-ae94-4e42-b131-c5842cbf4672
    creationTimestamp: '2027-01-02T10:39:25Z'
    labels:
      cloud.google.com/gke-accelerator-count: '4'
      cloud.google.com/gke-nodepool: pool-2
      cloud.google.com/gke-tpu-accelerator: tpu-v6e-slice
      cloud.google.com/gke-tpu-topology: 2x4
      kubernetes.io/hostname: pool-2-1
  spec:
    taints: *taints2
  status: *status
- apiVersion: v1
  kind: Node
  metadata:
    name: pool-3-0
    uid: 4eea8176-e71d-4880-b3aa-9429ad3823f3
    creationTimestamp: '2027-01-02T10:39:25Z'
    labels:
      cloud.google.com/gke-accelerator-count: '4'
      cloud.google.com/gke-nodepool: pool-3
      cloud.google.com/gke-tpu-accelerator: tpu-v6e-slice
      cloud.google.com/gke-tpu-topology: 2x4
      kubernetes.io/hostname: pool-3-0
  spec:
    taints: *taints2
  status: *status
- apiVersion: v1
  kind: Node
  metadata:
    name: pool-3-1
    uid: 72579749-5e24-4fea-bf7a-4957e36f8f27
    creationTimestamp: '2027-01-02T10:39:25Z'
    labels:
      cloud.google.com/gke-accelerator-count: '4'
      cloud.google.com/gke-nodepool: pool-3
      cloud.google.com/gke-tpu-accelerator: tpu-v6e-slice
      cloud.google.com/gke-tpu-topology: 2x4
      kubernetes.io/hostname: pool-3-1
  spec:
    taints: *taints2
  status: *status
- apiVersion: v1
  kind: Node
  metadata:
    name: pool-4-0
    uid: b0ae149c-e8b3-4d24-9e6a-6bbf1747c888
    creationTimestamp: '2027-01-02T10:39:25Z'
    labels:
      cloud.google.com/gke-accelerator-count: '4'
      cloud.google.com/gke-nodepool: pool-4
      cloud.google.com/gke-tpu-accelerator: tpu-v6e-slice
      cloud.google.com/gke-tpu-topology: 2x4
      kubernetes.io/hostname: pool-4-0
    annotations:
      cluster-autoscaler.kubernetes.io/scale-down-disabled: 'true'
      slicepack.io/kept-by: slicepack
  spec:
    taints: *taints2
  status: *status
- apiVersion: v1
  kind: Node
  metadata:
    name: pool-4-1
    uid: ff011c23-6d0b-4f0b-9b4c-ae160a35118a
    creationTimestamp: '2027-01-02T10:39:25Z'
    labels:
      cloud.google.com/gke-accelerator-count: '4'
      cloud.google.com/gke-nodepool: pool-4
      cloud.google.com/gke-tpu-accelerator: tpu-v6e-slice
      cloud.google.com/gke-tpu-topology: 2x4
      kubernetes.io/hostname: pool-4-1
  spec:
    taints: *taints2
  status: *status
- apiVersion: v1
  kind: Node
  metadata:
    name: v5p-0-0
    uid: 433cb18b-942d-4d1e-b591-a8f177896de9
    creationTimestamp: '2027-01-02T10:39:25Z'
    labels:
      cloud.google.com/gke-accelerator-count: '4'
      cloud.google.com/gke-nodepool: v5p-0
      cloud.google.com/gke-tpu-accelerator: tpu-v5p-slice
      cloud.google.com/gke-tpu-topology: 2x2x2
      kubernetes.io/hostname: v5p-0-0
  spec:
    taints: *taints2
  status: *status
- apiVersion: v1
  kind: Node
  metadata:
    name: v5p-0-1
    uid: e5c2776e-1ae6-4cb2-b962-8f4498a98935
    creationTimestamp: '2027-01-02T10:39:25Z'
    labels:
      cloud.google.com/gke-accelerator-count: '4'
      cloud.google.com/gke-nodepool: v5p-0
      cloud.google.com/gke-tpu-accelerator: tpu-v5p-slice
      cloud.google.com/gke-tpu-topology: 2x2x2
      kubernetes.io/hostname: v5p-0-1
  spec:
    taints: *taints2
  status: *status
- apiVersion: v1
  kind: Node
  metadata:
    name: v5p-1-0
    uid: 26b68d64-0b7f-4e66-91ad-12a5b9d5b286
    creationTimestamp: '2027-01-02T10:39:25Z'
    labels:
      cloud.google.com/gke-accelerator-count: '4'
      cloud.google.com/gke-nodepool: v5p-1
      cloud.google.com/gke-tpu-accelerator: tpu-v5p-slice
      cloud.google.com/gke-tpu-topology: 2x2x2
      kubernetes.io/hostname: v5p-1-0
  spec:
    taints: *taints2
  status: *status
- apiVersion: v1
  kind: Node
  metadata:
    name: v5p-1-1
    uid: 0d78eb4b-0ec1-4c0e-8d0d-6517aca47e9d
    creationTimestamp: '2027-01-02T10:39:25Z'
    labels:
      cloud.google.com/gke-accelerator-count: '4'
      cloud.google.com/gke-nodepool: v5p-1
      cloud.google.com/gke-tpu-accelerator: tpu-v5p-slice
      cloud.google.com/gke-tpu-topology: 2x2x2
      kubernetes.io/hostname: v5p-1-1
  spec:
    taints: *taints2
  status: *status
- apiVersion: accelerator.gke.io/v1beta1
  kind: Slice
  metadata:
    creationTimestamp: '2027-01-02T10:39:27Z'
    finalizers: [accelerator.gke.io/slice-finalizer]
    labels: {slicepack.io/formed-by: slicepack}
    name: slicepack-2x2x2-77cd494cdfc10d98
    uid: 6b28bb1a-fe27-4032-98e6-d94ae8fb116f
  spec: {partitionIds: [cube-2x2x2-0], topology: 2x2x2, type: tpu7x}
  status:
    conditions:
    - lastTransitionTime: '2027-01-02T10:39:27Z'
      reason: ACTIVE
      status: 'True'
      type: Ready

# An imaginary GKE cluster for `slicepack simulate`. Do not apply it to a real one.
#
#   cpu             2 nodes
#   v6e-a, -b, -c   a 4x4 slice each: 4 hosts of 4 chips. v6e-c also has two 2x4 sub-slices.
#   v6e-d           a 4x4 slice that lacks a host
#   v6e-single      2 single-host 2x4 slices of 8 chips
#   gpu             2 racks of 2 nodes
apiVersion: v1
kind: List
items:
  - &cpu
    apiVersion: v1
    kind: Node
    metadata:
      name: cpu-0
      labels: &cpu-labels
        kubernetes.io/hostname: cpu-0
        cloud.google.com/gke-nodepool: cpu
    status:
      allocatable: {cpu: 32, memory: 128Gi, pods: 110}
  - <<: *cpu
    metadata:
      name: cpu-1
      labels:
        <<: *cpu-labels
        kubernetes.io/hostname: cpu-1

  - &v6e
    apiVersion: v1
    kind: Node
    metadata:
      name: v6e-a-0
      labels: &v6e-labels
        kubernetes.io/hostname: v6e-a-0
        cloud.google.com/gke-tpu-accelerator: tpu-v6e-slice
        cloud.google.com/gke-tpu-topology: 4x4
        cloud.google.com/gke-accelerator-count: "4"
        cloud.google.com/gke-nodepool: v6e-a
    spec:
      taints: [{key: google.com/tpu, value: present, effect: NoSchedule}]
    status:
      allocatable: {google.com/tpu: 4, cpu: 180, memory: 700Gi, pods: 110}
  - <<: *v6e
    metadata:
      name: v6e-a-1
      labels:
        <<: *v6e-labels
        kubernetes.io/hostname: v6e-a-1
  - <<: *v6e
    metadata:
      name: v6e-a-2
      labels:
        <<: *v6e-labels
        kubernetes.io/hostname: v6e-a-2
  - <<: *v6e
    metadata:
      name: v6e-a-3
      labels:
        <<: *v6e-labels
        kubernetes.io/hostname: v6e-a-3

  - <<: *v6e
    metadata:
      name: v6e-b-0
      labels:
        <<: *v6e-labels
        kubernetes.io/hostname: v6e-b-0
        cloud.google.com/gke-nodepool: v6e-b
  - <<: *v6e
    metadata:
      name: v6e-b-1
      labels:
        <<: *v6e-labels
        kubernetes.io/hostname: v6e-b-1
        cloud.google.com/gke-nodepool: v6e-b
  - <<: *v6e
    metadata:
      name: v6e-b-2
      labels:
        <<: *v6e-labels
        kubernetes.io/hostname: v6e-b-2
        cloud.google.com/gke-nodepool: v6e-b
  - <<: *v6e
    metadata:
      name: v6e-b-3
      labels:
        <<: *v6e-labels
        kubernetes.io/hostname: v6e-b-3
        cloud.google.com/gke-nodepool: v6e-b

  - <<: *v6e
    metadata:
      name: v6e-c-0
      labels:
        <<: *v6e-labels
        kubernetes.io/hostname: v6e-c-0
        cloud.google.com/gke-nodepool: v6e-c
        cloud.google.com/gke-tpu-slice-2x4-id: v6e-c-half-0
  - <<: *v6e
    metadata:
      name: v6e-c-1
      labels:
        <<: *v6e-labels
        kubernetes.io/hostname: v6e-c-1
        cloud.google.com/gke-nodepool: v6e-c
        cloud.google.com/gke-tpu-slice-2x4-id: v6e-c-half-0
  - <<: *v6e
    metadata:
      name: v6e-c-2
      labels:
        <<: *v6e-labels
        kubernetes.io/hostname: v6e-c-2
        cloud.google.com/gke-nodepool: v6e-c
        cloud.google.com/gke-tpu-slice-2x4-id: v6e-c-half-1
  - <<: *v6e
    metadata:
      name: v6e-c-3
      labels:
        <<: *v6e-labels
        kubernetes.io/hostname: v6e-c-3
        cloud.google.com/gke-nodepool: v6e-c
        cloud.google.com/gke-tpu-slice-2x4-id: v6e-c-half-1

  - <<: *v6e
    metadata:
      name: v6e-d-0
      labels:
        <<: *v6e-labels
        kubernetes.io/hostname: v6e-d-0
        cloud.google.com/gke-nodepool: v6e-d
  - <<: *v6e
    metadata:
      name: v6e-d-1
      labels:
        <<: *v6e-labels
        kubernetes.io/hostname: v6e-d-1
        cloud.google.com/gke-nodepool: v6e-d
  - <<: *v6e
    metadata:
      name: v6e-d-2
      labels:
        <<: *v6e-labels
        kubernetes.io/hostname: v6e-d-2
        cloud.google.com/gke-nodepool: v6e-d

  - &single
    apiVersion: v1
    kind: Node
    metadata:
      name: v6e-single-0
      labels: &single-labels
        kubernetes.io/hostname: v6e-single-0
        cloud.google.com/gke-tpu-accelerator: tpu-v6e-slice
        cloud.google.com/gke-tpu-topology: 2x4
        cloud.google.com/gke-accelerator-count: "8"
        cloud.google.com/gke-nodepool: v6e-single
    spec:
      taints: [{key: google.com/tpu, value: present, effect: NoSchedule}]
    status:
      allocatable: {google.com/tpu: 8, cpu: 180, memory: 1400Gi, pods: 110}
  - <<: *single
    metadata:
      name: v6e-single-1
      labels:
        <<: *single-labels
        kubernetes.io/hostname: v6e-single-1

  - &gpu
    apiVersion: v1
    kind: Node
    metadata:
      name: gpu-0
      labels: &gpu-labels
        kubernetes.io/hostname: gpu-0
        cloud.google.com/gke-accelerator: nvidia-l4
        cloud.google.com/gke-nodepool: gpu
        example.com/rack: rack-1
        example.com/disk: ssd
    spec:
      taints: [{key: nvidia.com/gpu, value: present, effect: NoSchedule}]
    status:
      allocatable: {nvidia.com/gpu: 4, cpu: 48, memory: 192Gi, pods: 110}
  - <<: *gpu
    metadata:
      name: gpu-1
      labels:
        <<: *gpu-labels
        kubernetes.io/hostname: gpu-1
        example.com/disk: hdd
  - <<: *gpu
    metadata:
      name: gpu-2
      labels:
        <<: *gpu-labels
        kubernetes.io/hostname: gpu-2
        example.com/rack: rack-2
        example.com/disk: hdd
  - <<: *gpu
    metadata:
      name: gpu-3
      labels:
        <<: *gpu-labels
        kubernetes.io/hostname: gpu-3
        example.com/rack: rack-2
        example.com/disk: hdd

# A Kueue pod group on one 4x4 slice. Kueue gates the pods until it admits the group.
apiVersion: v1
kind: List
items:
  - &pod
    apiVersion: v1
    kind: Pod
    metadata:
      name: sweep-0
      labels: &labels
        kueue.x-k8s.io/queue-name: research
        kueue.x-k8s.io/pod-group-name: sweep
      annotations: &annotations
        kueue.x-k8s.io/pod-group-total-count: "4"
    spec:
      schedulerName: slicepack
      restartPolicy: Never
      nodeSelector:
        cloud.google.com/gke-tpu-accelerator: tpu-v6e-slice
        cloud.google.com/gke-tpu-topology: 4x4
      containers:
        - name: main
          image: example.com/trainer:1
          resources:
            limits:
              google.com/tpu: 4
  - <<: *pod
    metadata: {name: sweep-1, labels: *labels, annotations: *annotations}
  - <<: *pod
    metadata: {name: sweep-2, labels: *labels, annotations: *annotations}
  - <<: *pod
    metadata: {name: sweep-3, labels: *labels, annotations: *annotations}

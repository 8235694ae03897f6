# A gang without TPUs: one rack, a node each, and rank 1 beside an SSD.
apiVersion: batch/v1
kind: Job
metadata:
  name: finetune
spec:
  completionMode: Indexed
  parallelism: 2
  completions: 2
  template:
    metadata:
      annotations:
        slicepack.io/gang-size: "2"
        slicepack.io/label-selector: |
          cloud.google.com/gke-accelerator: nvidia-h100-80gb
        slicepack.io/fallback-selectors: |
          - cloud.google.com/gke-accelerator: in(nvidia-l4, nvidia-tesla-t4)
        slicepack.io/bundle-label-selectors: |
          - {}
          - example.com/disk: ssd
        slicepack.io/topology-strategy: |
          example.com/rack: STRICT_PACK
          kubernetes.io/hostname: STRICT_SPREAD
    spec:
      schedulerName: slicepack
      restartPolicy: Never
      containers:
        - name: main
          image: example.com/trainer:1
          resources:
            limits:
              nvidia.com/gpu: 2

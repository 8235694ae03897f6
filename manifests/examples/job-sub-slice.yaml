# Two pods on an aligned 2x4 part of a 4x4 slice. The other part stays open to other gangs.
apiVersion: batch/v1
kind: Job
metadata:
  name: tune
spec:
  completionMode: Indexed
  parallelism: 2
  completions: 2
  template:
    metadata:
      annotations:
        cloud.google.com/gke-tpu-slice-topology: 2x4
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

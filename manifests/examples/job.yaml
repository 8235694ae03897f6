# Four pods on one whole 4x4 slice. Only schedulerName is specific to slicepack.
apiVersion: batch/v1
kind: Job
metadata:
  name: train
spec:
  completionMode: Indexed
  parallelism: 4
  completions: 4
  template:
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

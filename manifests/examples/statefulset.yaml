# Eight replicas make two gangs: ordinals 0 to 3 on one slice, and 4 to 7 on another.
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: shards
spec:
  serviceName: shards
  replicas: 8
  selector:
    matchLabels: {app: shards}
  template:
    metadata:
      labels: {app: shards}
    spec:
      schedulerName: slicepack
      nodeSelector:
        cloud.google.com/gke-tpu-accelerator: tpu-v6e-slice
        cloud.google.com/gke-tpu-topology: 4x4
      containers:
        - name: main
          image: example.com/server:1
          resources:
            limits:
              google.com/tpu: 4

# Each pod takes a whole single-host slice, so the pods are independent.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: embed
spec:
  replicas: 2
  selector:
    matchLabels: {app: embed}
  template:
    metadata:
      labels: {app: embed}
    spec:
      schedulerName: slicepack
      nodeSelector:
        cloud.google.com/gke-tpu-accelerator: tpu-v6e-slice
        cloud.google.com/gke-tpu-topology: 2x4
      containers:
        - name: main
          image: example.com/server:1
          resources:
            limits:
              google.com/tpu: 8

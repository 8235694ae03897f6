# A Ray Serve application on one 4x4 slice.
apiVersion: ray.io/v1
kind: RayService
metadata:
  name: chat
spec:
  serveConfigV2: |
    applications:
      - name: chat
        import_path: chat:app
  rayClusterConfig:
    headGroupSpec:
      rayStartParams: {}
      template:
        spec:
          schedulerName: slicepack
          containers:
            - name: head
              image: rayproject/ray:2.52.0
              resources:
                requests: {cpu: 4, memory: 16Gi}
    workerGroupSpecs:
      - groupName: tpu
        replicas: 1
        numOfHosts: 4
        rayStartParams: {}
        template:
          spec:
            schedulerName: slicepack
            nodeSelector:
              cloud.google.com/gke-tpu-accelerator: tpu-v6e-slice
              cloud.google.com/gke-tpu-topology: 4x4
            containers:
              - name: worker
                image: rayproject/ray:2.52.0
                resources:
                  limits:
                    google.com/tpu: 4

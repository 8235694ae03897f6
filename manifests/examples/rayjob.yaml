# One worker replica on a 4x4 slice, for the length of a job.
apiVersion: ray.io/v1
kind: RayJob
metadata:
  name: batch
spec:
  entrypoint: python train.py
  shutdownAfterJobFinishes: true
  rayClusterSpec:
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

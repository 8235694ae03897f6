# Four workers, and a leader that needs no TPU but sits in their slice.
apiVersion: leaderworkerset.x-k8s.io/v1
kind: LeaderWorkerSet
metadata:
  name: serve
  annotations:
    leaderworkerset.sigs.k8s.io/exclusive-topology: cloud.google.com/gke-nodepool
spec:
  replicas: 1
  leaderWorkerTemplate:
    size: 5
    leaderTemplate:
      spec:
        schedulerName: slicepack
        nodeSelector:
          cloud.google.com/gke-tpu-accelerator: tpu-v6e-slice
          cloud.google.com/gke-tpu-topology: 4x4
        tolerations:
          - {key: google.com/tpu, operator: Exists, effect: NoSchedule}
        containers:
          - name: leader
            image: example.com/server:1
            resources:
              requests: {cpu: 4, memory: 16Gi}
    workerTemplate:
      spec:
        schedulerName: slicepack
        nodeSelector:
          cloud.google.com/gke-tpu-accelerator: tpu-v6e-slice
          cloud.google.com/gke-tpu-topology: 4x4
        containers:
          - name: worker
            image: example.com/server:1
            resources:
              limits:
                google.com/tpu: 4

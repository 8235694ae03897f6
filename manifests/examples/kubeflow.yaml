# A job of Kubeflow's training operator on one 4x4 slice.
apiVersion: kubeflow.org/v1
kind: JAXJob
metadata:
  name: distil
spec:
  jaxReplicaSpecs:
    Worker:
      replicas: 4
      restartPolicy: OnFailure
      template:
        spec:
          schedulerName: slicepack
          nodeSelector:
            cloud.google.com/gke-tpu-accelerator: tpu-v6e-slice
            cloud.google.com/gke-tpu-topology: 4x4
          containers:
            - name: jax
              image: example.com/trainer:1
              resources:
                limits:
                  google.com/tpu: 4

# Rendered from charts/slicepack by scripts/render.sh.
# For one kube-scheduler beside one `slicepack serve`. Outside a pod, add the key kubeconfig
# under clientConnection: kube-scheduler ignores its --kubeconfig flag when it has --config.
apiVersion: kubescheduler.config.k8s.io/v1
kind: KubeSchedulerConfiguration
profiles:
  - schedulerName: "slicepack"
extenders:
  - urlPrefix: http://127.0.0.1:8888
    filterVerb: filter
    prioritizeVerb: prioritize
    bindVerb: bind
    preemptVerb: preempt
    nodeCacheCapable: true
    # One point of slicepack's score then outweighs all the built-in scores together.
    weight: 200
    # assembleTimeout + 4m: a bind call is held until the rest of its gang arrives.
    httpTimeout: 300s
# A pod that has waited long has failed often, and its slice would sit idle during its back-off.
podMaxBackoffSeconds: 2
clientConnection:
  qps: 500
  burst: 1000
leaderElection:
  leaderElect: false

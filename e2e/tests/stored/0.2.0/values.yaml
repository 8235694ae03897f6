# One replica leads; the others keep a warm cache.
replicaCount: 2

# slicepack's configuration file. Every key of docs/configuration.md may be set here, and a change
# rolls the pods. kube-scheduler's own configuration is derived from it.
config:
  # What pods put in spec.schedulerName.
  schedulerName: slicepack
  # false also makes kube-scheduler look at every node, which is slower on large clusters.
  nominate: true
  # Bind a gang as soon as it has room, without waiting for its turn in kube-scheduler's queue.
  directBinding: true
  gangs:
    assembleTimeout: 60s
    # How long a restarting workload keeps its slices with no pod.
    restartGrace: 60s
    starvationTimeout: 10s
  # Each of these brings the rights that it needs (docs/capacity.md):
  capacity:
    formSlices: true      # create and delete GKE's Slice objects
    taintStranded: true   # taint and annotate nodes, so that an autoscaler sees the real demand
    strandedAfter: 10s
  # Each team's share of the fleet (docs/sharing.md):
  teams:
    pretrain: {namespaces: ["pretrain-*"], guaranteed: {tpu-v5p-slice: 16, tpu7x: 8}, weight: 2}
    research: {namespaces: [research], guaranteed: {tpu-v6e-slice: 8}, limit: {tpu-v6e-slice: 64}}

# The slicepack container. No image is published: build and push one (docs/install.md).
image:
  repository: slicepack
  # Empty is the chart's appVersion.
  tag: ""
  # "sha256:...". It wins over the tag.
  digest: ""
  pullPolicy: IfNotPresent
imagePullSecrets: []
resources:
  requests: {cpu: 250m, memory: 256Mi}
  limits: {memory: 2Gi}
# Further flags for `slicepack serve`.
extraArgs: []

# The kube-scheduler container.
kubeScheduler:
  image:
    repository: registry.k8s.io/kube-scheduler
    # Empty is the cluster's version at the last install or upgrade, without a vendor's suffix.
    tag: ""
    digest: ""
    pullPolicy: IfNotPresent
  # The minor version that it behaves as, such as "1.34". Empty follows a cluster that is between
  # the two steps of an upgrade, where the chart can tell (docs/install.md).
  emulatedVersion: ""
  resources:
    requests: {cpu: 250m, memory: 512Mi}
    limits: {memory: 8Gi}
  # Its request rate to the API server.
  clientConnection: {qps: 500, burst: 1000}
  # How long it may run beside a slicepack that has not become ready, before it is restarted. It
  # can hold the Lease that long, so raise this only if slicepack needs longer to read the cluster.
  startupSeconds: 30
  extraArgs: []

# Outside kube-system, GKE admits system-* classes only under a ResourceQuota, so the chart adds one.
priorityClassName: system-cluster-critical
podDisruptionBudget:
  enabled: true
podLabels: {}
podAnnotations: {}
nodeSelector:
  kubernetes.io/os: linux
tolerations: []
affinity: {}

monitoring:
  # For the Prometheus operator.
  podMonitor: {enabled: false, interval: 30s, labels: {}}
  prometheusRule: {enabled: false, labels: {}}
  # For Google Cloud Managed Service for Prometheus: a PodMonitoring, and the alerts as Rules.
  gkePodMonitoring: {enabled: false, interval: 30s, labels: {}}
  gkeRules: {enabled: false, labels: {}}
  # The Grafana dashboard as a ConfigMap. The default label is the one Grafana's sidecar looks for.
  dashboard:
    enabled: false
    # Empty is the release's namespace.
    namespace: ""
    labels: {grafana_dashboard: "1"}

networkPolicy:
  enabled: false
  # NetworkPolicy peers that may reach the metrics port. Empty allows any.
  metricsFrom: []
  # The only ports that the pods may connect to.
  apiServerPorts: [443, 6443]

# A MutatingAdmissionPolicy that sets schedulerName on new pods in these namespaces, unless they
# already name another scheduler. The cluster must serve that API (docs/install.md).
admissionPolicy:
  enabled: false
  namespaces: []

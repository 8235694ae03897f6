# Rendered from charts/slicepack by scripts/render.sh.
apiVersion: v1
kind: Namespace
metadata:
  name: slicepack-system
---
# GKE admits pods of this priority class only where a quota covers them.
apiVersion: v1
kind: ResourceQuota
metadata:
  name: "slicepack-critical-pods"
  namespace: "slicepack-system"
  labels:
    app.kubernetes.io/instance: slicepack
    app.kubernetes.io/name: slicepack
    app.kubernetes.io/version: 0.3.0
spec:
  hard:
    # It is there to exist, and must not limit others that share the namespace.
    pods: 1G
  scopeSelector:
    matchExpressions:
      - {scopeName: PriorityClass, operator: In, values: ["system-cluster-critical"]}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: "slicepack"
  namespace: "slicepack-system"
  labels:
    app.kubernetes.io/instance: slicepack
    app.kubernetes.io/name: slicepack
    app.kubernetes.io/version: 0.3.0
spec:
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels:
      app.kubernetes.io/name: slicepack
      app.kubernetes.io/instance: "slicepack"
---
apiVersion: v1
kind: ServiceAccount
metadata:
  name: "slicepack"
  namespace: "slicepack-system"
  labels:
    app.kubernetes.io/instance: slicepack
    app.kubernetes.io/name: slicepack
    app.kubernetes.io/version: 0.3.0
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: "slicepack"
  namespace: "slicepack-system"
  labels:
    app.kubernetes.io/instance: slicepack
    app.kubernetes.io/name: slicepack
    app.kubernetes.io/version: 0.3.0
data:
  slicepack.yaml: |
    apiVersion: slicepack.io/v1alpha1
    kind: Config
    directBinding: true
    gangs:
      assembleTimeout: 60s
      restartGrace: 60s
    nominate: true
    schedulerName: slicepack
  kube-scheduler.yaml: |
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
      leaderElect: true
      resourceNamespace: "slicepack-system"
      resourceName: "slicepack"
      # Short, so that the standby takes a released Lease before a restarted kube-scheduler can.
      retryPeriod: 1s
---
# What slicepack itself does.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: "slicepack"
  labels:
    app.kubernetes.io/instance: slicepack
    app.kubernetes.io/name: slicepack
    app.kubernetes.io/version: 0.3.0
rules:
  - {apiGroups: [""], resources: [nodes], verbs: [list, watch]}
  - {apiGroups: [""], resources: [pods], verbs: [get, list, watch, delete]}
  - {apiGroups: [""], resources: [pods/status], verbs: [patch]}
  - {apiGroups: [""], resources: [pods/binding], verbs: [create]}
  # A waiter's event is kept fresh, and its controller's events say why pods are missing.
  - {apiGroups: [""], resources: [events], verbs: [create, patch, list]}
  - {apiGroups: [policy], resources: [poddisruptionbudgets], verbs: [list, watch]}
  - apiGroups: [""]
    resources: [namespaces, persistentvolumeclaims, persistentvolumes]
    verbs: [list, watch]
  - apiGroups: [storage.k8s.io]
    resources: [csidrivers, csinodes, storageclasses, volumeattachments]
    verbs: [list, watch]
  # What each workload asks for. For an eviction, a Job, JobSet or Kubeflow job is suspended, or a
  # JobSet's Job is deleted; the ValidatingAdmissionPolicy keeps the writes to that.
  - {apiGroups: [batch], resources: [jobs], verbs: [get, list, watch, patch, delete]}
  - {apiGroups: [jobset.x-k8s.io], resources: [jobsets], verbs: [get, list, watch, patch]}
  - apiGroups: [apps]
    resources: [deployments, replicasets, statefulsets]
    verbs: [get, list, watch]
  - apiGroups: [leaderworkerset.x-k8s.io]
    resources: [leaderworkersets]
    verbs: [get, list, watch]
  - {apiGroups: [ray.io], resources: [rayclusters], verbs: [get, list, watch]}
  - apiGroups: [kubeflow.org]
    resources: [jaxjobs, mpijobs, paddlejobs, pytorchjobs, tfjobs, xgboostjobs]
    verbs: [get, list, watch, patch]
  # To leave the suspension of Kueue's workloads to Kueue.
  - {apiGroups: [kueue.x-k8s.io], resources: [workloads], verbs: [list]}
  - {nonResourceURLs: [/version], verbs: [get]}
  - {apiGroups: [accelerator.gke.io], resources: [slices], verbs: [list, watch]}
  - {apiGroups: [resource.k8s.io], resources: [devicetaintrules], verbs: [list, watch]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: "slicepack"
  labels:
    app.kubernetes.io/instance: slicepack
    app.kubernetes.io/name: slicepack
    app.kubernetes.io/version: 0.3.0
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: "slicepack"}
subjects:
  - {kind: ServiceAccount, name: "slicepack", namespace: "slicepack-system"}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: "slicepack-kube-scheduler"
  labels:
    app.kubernetes.io/instance: slicepack
    app.kubernetes.io/name: slicepack
    app.kubernetes.io/version: 0.3.0
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: "system:kube-scheduler"}
subjects:
  - {kind: ServiceAccount, name: "slicepack", namespace: "slicepack-system"}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: "slicepack-volume-scheduler"
  labels:
    app.kubernetes.io/instance: slicepack
    app.kubernetes.io/name: slicepack
    app.kubernetes.io/version: 0.3.0
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: "system:volume-scheduler"}
subjects:
  - {kind: ServiceAccount, name: "slicepack", namespace: "slicepack-system"}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: "slicepack"
  namespace: "slicepack-system"
  labels:
    app.kubernetes.io/instance: slicepack
    app.kubernetes.io/name: slicepack
    app.kubernetes.io/version: 0.3.0
rules:
  # RBAC cannot limit an ordinary `create` by name.
  - {apiGroups: [coordination.k8s.io], resources: [leases], verbs: [create]}
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    resourceNames: ["slicepack"]
    verbs: [get, list, watch, update]
  # The stored state, and 14 months of usage. slicepack creates them, so that no upgrade or rollback
  # resets them. It does so by server-side apply, for which a name does limit `create`.
  - apiGroups: [""]
    resources: [configmaps]
    resourceNames:
      - "slicepack-state"
      - "slicepack-state-usage-00"
      - "slicepack-state-usage-01"
      - "slicepack-state-usage-02"
      - "slicepack-state-usage-03"
      - "slicepack-state-usage-04"
      - "slicepack-state-usage-05"
      - "slicepack-state-usage-06"
      - "slicepack-state-usage-07"
      - "slicepack-state-usage-08"
      - "slicepack-state-usage-09"
      - "slicepack-state-usage-10"
      - "slicepack-state-usage-11"
      - "slicepack-state-usage-12"
      - "slicepack-state-usage-13"
    verbs: [get, create, patch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: "slicepack"
  namespace: "slicepack-system"
  labels:
    app.kubernetes.io/instance: slicepack
    app.kubernetes.io/name: slicepack
    app.kubernetes.io/version: 0.3.0
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: "slicepack"}
subjects:
  - {kind: ServiceAccount, name: "slicepack", namespace: "slicepack-system"}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: "slicepack-authentication-reader"
  namespace: "kube-system"
  labels:
    app.kubernetes.io/instance: slicepack
    app.kubernetes.io/name: slicepack
    app.kubernetes.io/version: 0.3.0
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: "extension-apiserver-authentication-reader"}
subjects:
  - {kind: ServiceAccount, name: "slicepack", namespace: "slicepack-system"}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: "slicepack"
  namespace: "slicepack-system"
  labels:
    app.kubernetes.io/instance: slicepack
    app.kubernetes.io/name: slicepack
    app.kubernetes.io/version: 0.3.0
spec:
  replicas: 2
  strategy:
    type: RollingUpdate
    rollingUpdate: {maxSurge: 1, maxUnavailable: 0}
  selector:
    matchLabels:
      app.kubernetes.io/name: slicepack
      app.kubernetes.io/instance: "slicepack"
  template:
    metadata:
      labels:
        app.kubernetes.io/instance: slicepack
        app.kubernetes.io/name: slicepack
        app.kubernetes.io/version: 0.3.0
      annotations:
        checksum/config: 46abe6e9287f8c4d08f12bb307f3818675b2ccf814bc57e80e8dbde9e0f47d00
        kubectl.kubernetes.io/default-container: slicepack
    spec:
      serviceAccountName: "slicepack"
      priorityClassName: "system-cluster-critical"
      terminationGracePeriodSeconds: 30
      enableServiceLinks: false
      securityContext:
        runAsNonRoot: true
        runAsUser: 65532
        runAsGroup: 65532
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: slicepack
          image: "slicepack:0.3.0"
          imagePullPolicy: IfNotPresent
          command: [slicepack]
          args:
            - serve
            - --config=/etc/slicepack/slicepack.yaml
            - --listen=127.0.0.1:8888
            - --metrics-listen=:9090
            - --lease=slicepack-system/slicepack
            - --kube-scheduler-version=v1.34.3
          ports:
            - {name: metrics, containerPort: 9090}
          livenessProbe:
            httpGet: {path: /healthz, port: 9090}
            periodSeconds: 10
            timeoutSeconds: 5
            failureThreshold: 3
          readinessProbe:
            httpGet: {path: /readyz, port: 9090}
            periodSeconds: 5
            timeoutSeconds: 3
          resources:
            limits:
              memory: 2Gi
            requests:
              cpu: 250m
              memory: 256Mi
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities:
              drop: [ALL]
          volumeMounts:
            - {name: config, mountPath: /etc/slicepack, readOnly: true}
        - name: kube-scheduler
          image: "registry.k8s.io/kube-scheduler:v1.34.3"
          imagePullPolicy: IfNotPresent
          command: [kube-scheduler]
          args:
            - --config=/etc/slicepack/kube-scheduler.yaml
            - --secure-port=10259
          # These two ask slicepack, on purpose. kube-scheduler can schedule nothing without it, so
          # the kubelet then stops kube-scheduler, which hands the Lease to the other replica. If it
          # wins the Lease back, the start-up probe ends that, and the kubelet's back-off before the
          # next restart outlasts the other replica's retry.
          startupProbe:
            httpGet: {path: /readyz, port: 9090}
            periodSeconds: 2
            timeoutSeconds: 2
            failureThreshold: 15
          livenessProbe:
            httpGet: {path: /readyz, port: 9090}
            periodSeconds: 4
            timeoutSeconds: 3
            failureThreshold: 3
          readinessProbe:
            httpGet: {path: /readyz, port: 10259, scheme: HTTPS}
            periodSeconds: 5
            timeoutSeconds: 3
          resources:
            limits:
              memory: 8Gi
            requests:
              cpu: 250m
              memory: 512Mi
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities:
              drop: [ALL]
          volumeMounts:
            - {name: config, mountPath: /etc/slicepack, readOnly: true}
      volumes:
        - name: config
          configMap: {name: "slicepack"}
      topologySpreadConstraints:
        - topologyKey: kubernetes.io/hostname
          whenUnsatisfiable: DoNotSchedule
          maxSkew: 1
          # Tainted TPU hosts are not places to spread to.
          nodeTaintsPolicy: Honor
          matchLabelKeys: [pod-template-hash]
          labelSelector:
            matchLabels:
              app.kubernetes.io/name: slicepack
              app.kubernetes.io/instance: "slicepack"
        - topologyKey: topology.kubernetes.io/zone
          whenUnsatisfiable: ScheduleAnyway
          maxSkew: 1
          # Tainted TPU hosts are not places to spread to.
          nodeTaintsPolicy: Honor
          matchLabelKeys: [pod-template-hash]
          labelSelector:
            matchLabels:
              app.kubernetes.io/name: slicepack
              app.kubernetes.io/instance: "slicepack"
      nodeSelector:
        kubernetes.io/os: linux
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: "slicepack"
  labels:
    app.kubernetes.io/instance: slicepack
    app.kubernetes.io/name: slicepack
    app.kubernetes.io/version: 0.3.0
spec:
  failurePolicy: Fail
  matchConstraints:
    resourceRules:
      - {apiGroups: [batch], apiVersions: ["*"], operations: [UPDATE, DELETE], resources: [jobs]}
      - {apiGroups: [jobset.x-k8s.io], apiVersions: ["*"], operations: [UPDATE], resources: [jobsets]}
      - {apiGroups: [kubeflow.org], apiVersions: ["*"], operations: [UPDATE], resources: ["*"]}
  matchConditions:
    - name: is-slicepack
      expression: request.userInfo.username == 'system:serviceaccount:slicepack-system:slicepack'
  variables:
    - {name: updates, expression: "request.operation == 'UPDATE'"}
    - {name: was, expression: dyn(oldObject)}
    - {name: is, expression: dyn(object)}
    - {name: oldPolicy, expression: "variables.was.spec.?runPolicy.orValue({})"}
    - {name: newPolicy, expression: "variables.is.spec.?runPolicy.orValue({})"}
    - {name: oldNotes, expression: "variables.was.metadata.?annotations.orValue({})"}
    - {name: newNotes, expression: "variables.is.metadata.?annotations.orValue({})"}
  validations:
    - message: slicepack may delete only a Job that a JobSet controls
      expression: >-
        variables.updates || variables.was.metadata.?ownerReferences.orValue([]).exists(owner,
        owner.kind == 'JobSet' && owner.apiVersion.startsWith('jobset.x-k8s.io/') &&
        owner.?controller.orValue(false))
    - message: slicepack may change nothing in a workload's spec but suspend
      expression: >-
        !variables.updates ||
        (variables.was.spec.all(key, key == 'suspend' || key in variables.is.spec) &&
        variables.is.spec.all(key, key in ['suspend', 'runPolicy'] ||
        (key in variables.was.spec && variables.is.spec[key] == variables.was.spec[key])) &&
        variables.oldPolicy.all(key, key == 'suspend' || key in variables.newPolicy) &&
        variables.newPolicy.all(key, key == 'suspend' ||
        (key in variables.oldPolicy && variables.newPolicy[key] == variables.oldPolicy[key])))
    - message: slicepack may not change a workload's labels, owners or finalizers
      expression: >-
        !variables.updates || ['labels', 'ownerReferences', 'finalizers'].all(key,
        variables.is.metadata[?key] == variables.was.metadata[?key])
    - message: slicepack may change only its own annotations
      expression: >-
        !variables.updates ||
        (variables.oldNotes.all(key, key.startsWith('status.slicepack.io/') || key in variables.newNotes) &&
        variables.newNotes.all(key, key.startsWith('status.slicepack.io/') ||
        (key in variables.oldNotes && variables.newNotes[key] == variables.oldNotes[key])))
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: "slicepack"
  labels:
    app.kubernetes.io/instance: slicepack
    app.kubernetes.io/name: slicepack
    app.kubernetes.io/version: 0.3.0
spec:
  policyName: "slicepack"
  validationActions: [Deny]

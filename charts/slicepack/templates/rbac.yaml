{{- $name := include "slicepack.fullname" . -}}
apiVersion: v1
kind: ServiceAccount
{{ include "slicepack.metadata" (dict "root" .) }}
---
# What slicepack itself does.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
{{ include "slicepack.metadata" (dict "root" . "namespace" false) }}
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
  {{- $capacity := .Values.config.capacity | default dict }}
  {{- if $capacity.formSlices }}
  - {apiGroups: [accelerator.gke.io], resources: [slices], verbs: [create, delete]}
  {{- end }}
  {{- if $capacity.taintStranded }}
  - {apiGroups: [""], resources: [nodes], verbs: [get, patch]}
  {{- end }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
{{ include "slicepack.metadata" (dict "root" .) }}
rules:
  # RBAC cannot limit an ordinary `create` by name.
  - {apiGroups: [coordination.k8s.io], resources: [leases], verbs: [create]}
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    resourceNames: [{{ $name | quote }}]
    verbs: [get, list, watch, update]
  # The stored state, and 14 months of usage. slicepack creates them, so that no upgrade or rollback
  # resets them. It does so by server-side apply, for which a name does limit `create`.
  - apiGroups: [""]
    resources: [configmaps]
    resourceNames:
      - {{ include "slicepack.stateName" . | quote }}
      {{- range until 14 }}
      - {{ printf "%s-usage-%02d" (include "slicepack.stateName" $) . | quote }}
      {{- end }}
    verbs: [get, create, patch]
{{- /* The system roles are kube-scheduler's; the API server keeps them right for its version.
       slicepack reads devices, and releases resource claims, by them too. */}}
{{- range list
  (dict "kind" "ClusterRole" "role" $name "namespace" false)
  (dict "kind" "Role" "role" $name)
  (dict "kind" "ClusterRole" "role" "system:kube-scheduler" "suffix" "-kube-scheduler" "namespace" false)
  (dict "kind" "ClusterRole" "role" "system:volume-scheduler" "suffix" "-volume-scheduler" "namespace" false)
  (dict "kind" "Role" "role" "extension-apiserver-authentication-reader" "suffix" "-authentication-reader" "namespace" "kube-system")
}}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: {{ .kind }}Binding
{{ include "slicepack.metadata" (set . "root" $) }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: {{ .kind }}, name: {{ .role | quote }}}
subjects:
  - {kind: ServiceAccount, name: {{ $name | quote }}, namespace: {{ $.Release.Namespace | quote }}}
{{- end }}

{{- /*
Helm takes slicepack's rights away before its pods stop, so they cannot resume the workloads that
they are evicting. This Job does so afterwards, with rights that last only as long as it runs.

It is left out unless a kubelet holds a node's Lease. Without a kubelet the Job could never run, and
`helm uninstall` would wait for it. The output of `helm template` would run it at installation.
*/ -}}
{{- if (lookup "coordination.k8s.io/v1" "Lease" "kube-node-lease" "").items }}
{{- $name := printf "%s-resume" (include "slicepack.fullname" .) }}
{{- $hook := dict "helm.sh/hook" "post-delete" "helm.sh/hook-delete-policy" "before-hook-creation,hook-succeeded,hook-failed" }}
{{- $namespaced := dict "root" . "suffix" "-resume" "annotations" $hook }}
{{- $global := merge (dict "namespace" false) $namespaced }}
{{ include "slicepack.writePolicy" $global }}
---
apiVersion: v1
kind: ServiceAccount
{{ include "slicepack.metadata" $namespaced }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
{{ include "slicepack.metadata" $global }}
rules:
  - {apiGroups: [batch], resources: [jobs], verbs: [get, list, patch]}
  - {apiGroups: [jobset.x-k8s.io], resources: [jobsets], verbs: [get, list, patch]}
  - apiGroups: [kubeflow.org]
    resources: [jaxjobs, mpijobs, paddlejobs, pytorchjobs, tfjobs, xgboostjobs]
    verbs: [get, list, patch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
{{ include "slicepack.metadata" $global }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: {{ $name | quote }}}
subjects:
  - {kind: ServiceAccount, name: {{ $name | quote }}, namespace: {{ .Release.Namespace | quote }}}
---
apiVersion: batch/v1
kind: Job
{{ include "slicepack.metadata" (dict "root" . "suffix" "-resume" "annotations" (merge (dict "helm.sh/hook-weight" "1") $hook)) }}
spec:
  backoffLimit: 2
  activeDeadlineSeconds: 120
  template:
    spec:
      restartPolicy: Never
      serviceAccountName: {{ $name | quote }}
      {{- include "slicepack.podSecurity" . | nindent 6 }}
      containers:
        - name: resume
          image: {{ include "slicepack.image" (dict "image" .Values.image "defaultTag" .Chart.AppVersion) | quote }}
          imagePullPolicy: {{ .Values.image.pullPolicy }}
          command: [slicepack]
          args: [resume, {{ printf "--scheduler-name=%s" .Values.config.schedulerName | quote }}]
          resources:
            {{- toYaml .Values.resources | nindent 12 }}
          {{- include "slicepack.containerSecurity" . | nindent 10 }}
      {{- include "slicepack.podPlacement" . | trim | nindent 6 }}
{{- end }}

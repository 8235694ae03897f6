apiVersion: v1
kind: ConfigMap
{{ include "slicepack.metadata" (dict "root" .) }}
data:
  slicepack.yaml: |
    {{- include "slicepack.config" . | nindent 4 }}
  kube-scheduler.yaml: |
    {{- include "slicepack.kubeSchedulerConfig" . | nindent 4 }}

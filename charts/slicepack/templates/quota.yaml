{{- if and (hasPrefix "system-" (.Values.priorityClassName | default "")) (ne .Release.Namespace "kube-system") -}}
# GKE admits pods of this priority class only where a quota covers them.
apiVersion: v1
kind: ResourceQuota
{{ include "slicepack.metadata" (dict "root" . "suffix" "-critical-pods") }}
spec:
  hard:
    # It is there to exist, and must not limit others that share the namespace.
    pods: 1G
  scopeSelector:
    matchExpressions:
      - {scopeName: PriorityClass, operator: In, values: [{{ .Values.priorityClassName | quote }}]}
{{- end }}

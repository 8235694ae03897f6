{{- $monitoring := .Values.monitoring -}}
{{- if $monitoring.podMonitor.enabled }}
---
apiVersion: monitoring.coreos.com/v1
kind: PodMonitor
{{ include "slicepack.metadata" (dict "root" . "labels" $monitoring.podMonitor.labels) }}
spec:
  selector:
    matchLabels:
      {{- include "slicepack.selectorLabels" . | nindent 6 }}
  podMetricsEndpoints:
    - {port: metrics, path: /metrics, interval: {{ $monitoring.podMonitor.interval }}}
{{- end }}
{{- if $monitoring.prometheusRule.enabled }}
---
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
{{ include "slicepack.metadata" (dict "root" . "labels" $monitoring.prometheusRule.labels) }}
spec:
  {{- .Files.Get "files/alerts.yaml" | fromYaml | toYaml | nindent 2 }}
{{- end }}
{{- if $monitoring.gkePodMonitoring.enabled }}
---
apiVersion: monitoring.googleapis.com/v1
kind: PodMonitoring
{{ include "slicepack.metadata" (dict "root" . "labels" $monitoring.gkePodMonitoring.labels) }}
spec:
  selector:
    matchLabels:
      {{- include "slicepack.selectorLabels" . | nindent 6 }}
  endpoints:
    - {port: metrics, path: /metrics, interval: {{ $monitoring.gkePodMonitoring.interval }}}
{{- end }}
{{- if $monitoring.gkeRules.enabled }}
---
apiVersion: monitoring.googleapis.com/v1
kind: Rules
{{ include "slicepack.metadata" (dict "root" . "labels" $monitoring.gkeRules.labels) }}
spec:
  {{- .Files.Get "files/alerts.yaml" | fromYaml | toYaml | nindent 2 }}
{{- end }}
{{- if $monitoring.dashboard.enabled }}
---
apiVersion: v1
kind: ConfigMap
{{ include "slicepack.metadata" (dict "root" . "suffix" "-dashboard" "labels" $monitoring.dashboard.labels "namespace" $monitoring.dashboard.namespace) }}
data:
  slicepack.json: {{ .Files.Get "files/dashboard.json" | quote }}
{{- end }}

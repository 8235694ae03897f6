{{/* A running slicepack would refuse such a file, and the upgrade would seem to have worked. */}}
{{- define "slicepack.checkBookings" -}}
{{- $teams := .Values.config.teams | default dict -}}
{{- $flat := list "1x1" "2x2" "2x4" "4x4" "4x8" "8x8" "8x16" "16x16" -}}
{{- range $name, $booking := .Values.config.bookings -}}
{{- $key := print "config.bookings." $name -}}
{{- if not (or (hasKey $teams $booking.team) (and $teams (eq $booking.team "default"))) -}}
{{- fail (printf "%s.team: %q is not one of config.teams" $key $booking.team) -}}
{{- end -}}
{{- if and (has $booking.accelerator (list "tpu-v5-lite-podslice" "tpu-v6e-slice")) (not (has $booking.topology $flat)) -}}
{{- fail (printf "%s.topology: %s has no %s, only %s" $key $booking.accelerator $booking.topology (join ", " $flat)) -}}
{{- end -}}
{{- if and (has $booking.accelerator (list "tpu-v4-podslice" "tpu-v5p-slice" "tpu7x")) (ne (len (splitList "x" $booking.topology)) 3) -}}
{{- fail (printf "%s.topology: %s needs three numbers, such as 4x4x4" $key $booking.accelerator) -}}
{{- end -}}
{{- if and (hasKey $booking "start") (toDate "2006-01-02T15:04:05Z07:00" $booking.start).IsZero -}}
{{- fail (printf "%s.start: %q is no real date and time with its zone, such as 2027-03-01T09:00:00Z" $key $booking.start) -}}
{{- end -}}
{{- end -}}
{{- end }}

{{- define "slicepack.config" -}}
{{- include "slicepack.checkBookings" . -}}
apiVersion: slicepack.io/v1alpha1
kind: Config
{{ omit .Values.config "apiVersion" "kind" | toYaml }}
{{- end }}

{{/*
What the pods read only at start-up, so that a change must roll them. slicepack takes the keys that
are left out here from the mounted file while it runs.
*/}}
{{- define "slicepack.startupConfig" -}}
{{- $config := .Values.config -}}
{{- $gangs := omit $config.gangs "starvationTimeout" "preemption" "preemptOthers" "suspendVictims" "relocateAfter" "restartGrace" "incompleteTimeout" "minRunTime" "maxGracePeriod" -}}
{{- $capacity := omit ($config.capacity | default dict) "strandedAfter" -}}
{{ list (omit $config "apiVersion" "kind" "teams" "fairShare" "bookings" "gangs" "capacity") $gangs $capacity | toJson }}
{{ include "slicepack.kubeSchedulerConfig" . }}
{{- end }}

{{/* scripts/render.sh expects leaderElection to come last. */}}
{{- define "slicepack.kubeSchedulerConfig" -}}
apiVersion: kubescheduler.config.k8s.io/v1
kind: KubeSchedulerConfiguration
profiles:
  - schedulerName: {{ .Values.config.schedulerName | quote }}
{{- if not .Values.config.nominate }}
# Without nomination, a sample could leave out a pod's planned host.
percentageOfNodesToScore: 100
{{- end }}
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
    httpTimeout: {{ add (include "slicepack.seconds" .Values.config.gangs.assembleTimeout) 240 }}s
# A pod that has waited long has failed often, and its slice would sit idle during its back-off.
podMaxBackoffSeconds: 2
clientConnection:
  qps: {{ .Values.kubeScheduler.clientConnection.qps | int }}
  burst: {{ .Values.kubeScheduler.clientConnection.burst | int }}
leaderElection:
  leaderElect: true
  resourceNamespace: {{ .Release.Namespace | quote }}
  resourceName: {{ include "slicepack.fullname" . | quote }}
  # Short, so that the standby takes a released Lease before a restarted kube-scheduler can.
  retryPeriod: 1s
{{- end }}

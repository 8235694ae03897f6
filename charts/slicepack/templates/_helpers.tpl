{{/* The name of the release's objects, and of its Lease. */}}
{{- define "slicepack.fullname" -}}
{{- $name := ternary .Release.Name (printf "%s-slicepack" .Release.Name) (contains "slicepack" .Release.Name) -}}
{{- /* With a ReplicaSet's suffixes, a pod's name must still fit in a host name: the Lease holds it. */ -}}
{{- if gt (len $name) 46 -}}
{{- printf "%s-%s" ($name | trunc 37 | trimAll "-.") ($name | sha256sum | trunc 8) -}}
{{- else -}}
{{- $name -}}
{{- end -}}
{{- end }}

{{/* The ConfigMap that `serve` stores its state in when it has no --state. */}}
{{- define "slicepack.stateName" -}}
{{- $state := printf "%s-state" .Values.config.schedulerName -}}
{{- if eq $state (include "slicepack.fullname" .) -}}
{{- fail (printf "the ConfigMap %s would hold both the configuration and the stored state; choose another release name or config.schedulerName" $state) -}}
{{- end -}}
{{- $state -}}
{{- end }}

{{- define "slicepack.selectorLabels" -}}
app.kubernetes.io/name: slicepack
app.kubernetes.io/instance: {{ .Release.Name | quote }}
{{- end }}

{{- define "slicepack.labels" -}}
{{ include "slicepack.selectorLabels" . }}
app.kubernetes.io/version: {{ .Chart.AppVersion | quote }}
app.kubernetes.io/managed-by: {{ .Release.Service }}
{{- end }}

{{/* Takes root and, optionally, suffix, labels, annotations, and namespace (false for none). */}}
{{- define "slicepack.metadata" -}}
metadata:
  name: {{ print (include "slicepack.fullname" .root) (.suffix | default "") | quote }}
  {{- if not (kindIs "bool" .namespace) }}
  namespace: {{ .namespace | default .root.Release.Namespace | quote }}
  {{- end }}
  labels:
    {{- include "slicepack.mergedLabels" . | nindent 4 }}
  {{- with .annotations }}
  annotations:
    {{- toYaml . | nindent 4 }}
  {{- end }}
{{- end }}

{{/* Takes root and labels. The chart's own labels win, as selectors depend on them. */}}
{{- define "slicepack.mergedLabels" -}}
{{- $own := include "slicepack.labels" .root | fromYaml -}}
{{- include "slicepack.textMap" (merge $own (.labels | default dict)) -}}
{{- end }}

{{/* A map with every value as text: `--set podLabels.tier=1` gives a number. */}}
{{- define "slicepack.textMap" -}}
{{- $texts := dict -}}
{{- range $key, $value := . -}}
{{- if not (kindIs "invalid" $value) -}}
{{- $_ := set $texts $key (include "slicepack.text" $value) -}}
{{- end -}}
{{- end -}}
{{- toYaml $texts -}}
{{- end }}

{{/* toString would spell 20260101 as 2.0260101e+07. */}}
{{- define "slicepack.text" -}}
{{- if kindIs "string" . }}{{ . }}{{ else }}{{ toJson . }}{{ end -}}
{{- end }}

{{/* Takes image and defaultTag. */}}
{{- define "slicepack.image" -}}
{{- if .image.digest -}}
{{ .image.repository }}@{{ .image.digest }}
{{- else -}}
{{ .image.repository }}:{{ include "slicepack.text" (.image.tag | default .defaultTag) }}
{{- end -}}
{{- end }}

{{/* "v1.34.3", on a cluster that calls itself v1.34.3-gke.100. */}}
{{- define "slicepack.clusterVersion" -}}
{{- $version := semver .Capabilities.KubeVersion.Version -}}
v{{ $version.Major }}.{{ $version.Minor }}.{{ $version.Patch }}
{{- end }}

{{/* Empty if it is pinned by a digest alone, which does not tell the version. */}}
{{- define "slicepack.kubeSchedulerTag" -}}
{{- $image := .Values.kubeScheduler.image -}}
{{- $image.tag | default (empty $image.digest | ternary (include "slicepack.clusterVersion" .) "") | include "slicepack.text" -}}
{{- end }}

{{/*
"1.33", if the API server is 1.34 and emulates 1.33. Helm shows only the binary's version, so this
goes by a kind that each version was the first to serve; 1.35 has none. `helm template` knows no
kinds, not even FlowSchema.
*/}}
{{- define "slicepack.clusterEmulatedVersion" -}}
{{- $firstServed := dict
  "33" "networking.k8s.io/v1/ServiceCIDR"
  "34" "resource.k8s.io/v1/ResourceClaim"
  "36" "admissionregistration.k8s.io/v1/MutatingAdmissionPolicy"
  "37" "resource.k8s.io/v1/DeviceTaintRule" -}}
{{- $minor := (semver .Capabilities.KubeVersion.Version).Minor -}}
{{- $kind := get $firstServed (toString $minor) -}}
{{- $served := .Capabilities.APIVersions -}}
{{- if and $kind ($served.Has "flowcontrol.apiserver.k8s.io/v1/FlowSchema") (not ($served.Has $kind)) -}}
1.{{ sub $minor 1 }}
{{- end -}}
{{- end }}

{{/* "1.33", if kubeScheduler.extraArgs has --emulated-version=1.33. */}}
{{- define "slicepack.extraArgsEmulatedVersion" -}}
{{- join " " .Values.kubeScheduler.extraArgs | regexFind "--emulated-version[= ]\\S+" | regexFind "1\\.[0-9]+" -}}
{{- end }}

{{/* The older version that kube-scheduler is to behave as, if any. */}}
{{- define "slicepack.emulatedVersion" -}}
{{- $chosen := include "slicepack.extraArgsEmulatedVersion" . | default .Values.kubeScheduler.emulatedVersion -}}
{{- $wanted := $chosen | default (include "slicepack.clusterEmulatedVersion" .) -}}
{{- $binary := include "slicepack.kubeSchedulerTag" . | regexFind "^v?1\\.[0-9]+\\.[0-9]+" -}}
{{- if and $wanted $binary -}}
{{- $back := sub (semver $binary).Minor (semver $wanted).Minor -}}
{{- if and $chosen (or (lt $back 0) (gt $back 3)) -}}
{{- fail (printf "kubeScheduler.emulatedVersion: kube-scheduler %s cannot emulate %s, only its own minor version and the three before it" $binary $chosen) -}}
{{- end -}}
{{- $claims := join " " .Values.kubeScheduler.extraArgs | contains "DynamicResourceAllocation=true" -}}
{{- if and $claims (lt (semver $wanted).Minor 34) (ge (semver $binary).Minor 34) -}}
{{- fail (printf "kube-scheduler %s would wait for resource.k8s.io/v1, which Kubernetes %s does not serve; set kubeScheduler.image.tag to a %s release until the upgrade's second step" $binary $wanted $wanted) -}}
{{- end -}}
{{- if gt $back 0 }}{{ $wanted }}{{ end -}}
{{- else if $chosen -}}
{{- $chosen -}}
{{- end -}}
{{- end }}

{{/* A duration such as "1m30s", in whole seconds, rounded up. */}}
{{- define "slicepack.seconds" -}}
{{- $units := dict "ms" 0.001 "s" 1 "m" 60 "h" 3600 "d" 86400 -}}
{{- $total := 0 -}}
{{- range regexFindAll "[0-9.]+[a-z]+" . -1 -}}
{{- $total = addf $total (mulf (regexFind "[0-9.]+" .) (get $units (regexFind "[a-z]+" .))) -}}
{{- end -}}
{{- ceil $total | int64 -}}
{{- end }}

{{- define "slicepack.podSecurity" -}}
enableServiceLinks: false
securityContext:
  runAsNonRoot: true
  runAsUser: 65532
  runAsGroup: 65532
  seccompProfile: {type: RuntimeDefault}
{{- end }}

{{/* Where the chart's pods may run, and how they pull their images. */}}
{{- define "slicepack.podPlacement" -}}
{{- with .Values.nodeSelector }}
nodeSelector:
  {{- include "slicepack.textMap" . | nindent 2 }}
{{- end }}
{{- range $key := list "affinity" "tolerations" "imagePullSecrets" }}
{{- with get $.Values $key }}
{{ $key }}:
  {{- toYaml . | nindent 2 }}
{{- end }}
{{- end }}
{{- end }}

{{- define "slicepack.containerSecurity" -}}
securityContext:
  allowPrivilegeEscalation: false
  readOnlyRootFilesystem: true
  capabilities:
    drop: [ALL]
{{- end }}

{{- if .Values.admissionPolicy.enabled -}}
{{- $name := include "slicepack.fullname" . -}}
{{- if not .Values.admissionPolicy.namespaces -}}
{{- fail "admissionPolicy.enabled needs at least one name in admissionPolicy.namespaces" -}}
{{- end -}}
{{- /* The newest version that is served. `helm template` cannot ask, so it goes by the cluster's. */ -}}
{{- $cluster := include "slicepack.clusterVersion" . -}}
{{- $version := semverCompare ">=1.36" $cluster | ternary "v1" (semverCompare ">=1.34" $cluster | ternary "v1beta1" "v1alpha1") -}}
{{- $served := false -}}
{{- range list "v1alpha1" "v1beta1" "v1" -}}
{{- if $.Capabilities.APIVersions.Has (printf "admissionregistration.k8s.io/%s/MutatingAdmissionPolicy" .) -}}
{{- $version = . -}}
{{- $served = true -}}
{{- end -}}
{{- end -}}
{{- if and (not $served) (.Capabilities.APIVersions.Has "admissionregistration.k8s.io/v1/MutatingWebhookConfiguration") -}}
{{- fail "admissionPolicy.enabled: this cluster does not serve MutatingAdmissionPolicy. Before Kubernetes 1.36 it needs the feature gate of that name, and its API turned on" -}}
{{- end -}}
apiVersion: admissionregistration.k8s.io/{{ $version }}
kind: MutatingAdmissionPolicy
{{ include "slicepack.metadata" (dict "root" . "namespace" false) }}
spec:
  failurePolicy: Fail
  reinvocationPolicy: Never
  matchConstraints:
    resourceRules:
      - {apiGroups: [""], apiVersions: [v1], operations: [CREATE], resources: [pods]}
    namespaceSelector:
      matchExpressions:
        - key: kubernetes.io/metadata.name
          operator: In
          values: {{ .Values.admissionPolicy.namespaces | toStrings | toJson }}
  matchConditions:
    - name: names-no-other-scheduler
      expression: object.spec.?schedulerName.orValue('default-scheduler') == 'default-scheduler'
    - name: is-not-bound
      expression: object.spec.?nodeName.orValue('') == ''
    - name: is-not-a-daemon
      expression: "!object.metadata.?ownerReferences.orValue([]).exists(owner, owner.kind == 'DaemonSet')"
    # A scheduler cannot schedule itself.
    - name: is-not-slicepack
      expression: object.metadata.?labels[?'app.kubernetes.io/name'].orValue('') != 'slicepack'
  mutations:
    - patchType: JSONPatch
      jsonPatch:
        expression: "[JSONPatch{op: 'add', path: '/spec/schedulerName', value: '{{ .Values.config.schedulerName }}'}]"
---
apiVersion: admissionregistration.k8s.io/{{ $version }}
kind: MutatingAdmissionPolicyBinding
{{ include "slicepack.metadata" (dict "root" . "namespace" false) }}
spec:
  policyName: {{ $name | quote }}
{{- end }}

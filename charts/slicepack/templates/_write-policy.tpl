{{/*
RBAC cannot limit a patch to some fields, or a deletion to some objects. This policy does, for the
service account of its own name. Takes what slicepack.metadata takes.
*/}}
{{- define "slicepack.writePolicy" -}}
{{- $name := print (include "slicepack.fullname" .root) (.suffix | default "") -}}
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
{{ include "slicepack.metadata" . }}
spec:
  failurePolicy: Fail
  matchConstraints:
    resourceRules:
      - {apiGroups: [batch], apiVersions: ["*"], operations: [UPDATE, DELETE], resources: [jobs]}
      - {apiGroups: [jobset.x-k8s.io], apiVersions: ["*"], operations: [UPDATE], resources: [jobsets]}
      - {apiGroups: [kubeflow.org], apiVersions: ["*"], operations: [UPDATE], resources: ["*"]}
  matchConditions:
    - name: is-slicepack
      expression: request.userInfo.username == 'system:serviceaccount:{{ .root.Release.Namespace }}:{{ $name }}'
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
{{ include "slicepack.metadata" . }}
spec:
  policyName: {{ $name | quote }}
  validationActions: [Deny]
{{- end }}

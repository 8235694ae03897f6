{{- $name := include "slicepack.fullname" . -}}
{{- $checksum := include "slicepack.startupConfig" . | sha256sum -}}
{{- $kubeSchedulerTag := include "slicepack.kubeSchedulerTag" . -}}
{{- $emulated := include "slicepack.emulatedVersion" . -}}
apiVersion: apps/v1
kind: Deployment
{{ include "slicepack.metadata" (dict "root" .) }}
spec:
  replicas: {{ .Values.replicaCount | int }}
  strategy:
    type: RollingUpdate
    rollingUpdate: {maxSurge: 1, maxUnavailable: 0}
  selector:
    matchLabels:
      {{- include "slicepack.selectorLabels" . | nindent 6 }}
  template:
    metadata:
      labels:
        {{- include "slicepack.mergedLabels" (dict "root" . "labels" .Values.podLabels) | nindent 8 }}
      annotations:
        {{- $annotations := dict "checksum/config" $checksum "kubectl.kubernetes.io/default-container" "slicepack" }}
        {{- include "slicepack.textMap" (merge $annotations (.Values.podAnnotations | default dict)) | nindent 8 }}
    spec:
      serviceAccountName: {{ $name | quote }}
      {{- with .Values.priorityClassName }}
      priorityClassName: {{ . | quote }}
      {{- end }}
      terminationGracePeriodSeconds: 30
      {{- include "slicepack.podSecurity" . | nindent 6 }}
      containers:
        - name: slicepack
          image: {{ include "slicepack.image" (dict "image" .Values.image "defaultTag" .Chart.AppVersion) | quote }}
          imagePullPolicy: {{ .Values.image.pullPolicy }}
          command: [slicepack]
          args:
            - serve
            - --config=/etc/slicepack/slicepack.yaml
            - --listen=127.0.0.1:8888
            - --metrics-listen=:9090
            - --lease={{ .Release.Namespace }}/{{ $name }}
            {{- with $emulated | default (regexFind "^v?[0-9]+\\.[0-9]+\\.[0-9]+" $kubeSchedulerTag) }}
            - --kube-scheduler-version={{ . }}
            {{- end }}
            {{- range .Values.extraArgs }}
            - {{ . | quote }}
            {{- end }}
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
            {{- toYaml .Values.resources | nindent 12 }}
          {{- include "slicepack.containerSecurity" . | nindent 10 }}
          volumeMounts:
            {{- /* With a subPath, the kubelet would never update the file. */}}
            - {name: config, mountPath: /etc/slicepack, readOnly: true}
        - name: kube-scheduler
          image: {{ include "slicepack.image" (dict "image" .Values.kubeScheduler.image "defaultTag" $kubeSchedulerTag) | quote }}
          imagePullPolicy: {{ .Values.kubeScheduler.image.pullPolicy }}
          command: [kube-scheduler]
          args:
            - --config=/etc/slicepack/kube-scheduler.yaml
            - --secure-port=10259
            {{- /* kube-scheduler refuses to have the flag twice. */}}
            {{- if and $emulated (not (include "slicepack.extraArgsEmulatedVersion" .)) }}
            - --emulated-version={{ $emulated }}
            {{- end }}
            {{- range .Values.kubeScheduler.extraArgs }}
            - {{ . | quote }}
            {{- end }}
          # These two ask slicepack, on purpose. kube-scheduler can schedule nothing without it, so
          # the kubelet then stops kube-scheduler, which hands the Lease to the other replica. If it
          # wins the Lease back, the start-up probe ends that, and the kubelet's back-off before the
          # next restart outlasts the other replica's retry.
          startupProbe:
            httpGet: {path: /readyz, port: 9090}
            periodSeconds: 2
            timeoutSeconds: 2
            failureThreshold: {{ div (add1 .Values.kubeScheduler.startupSeconds) 2 }}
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
            {{- toYaml .Values.kubeScheduler.resources | nindent 12 }}
          {{- include "slicepack.containerSecurity" . | nindent 10 }}
          volumeMounts:
            - {name: config, mountPath: /etc/slicepack, readOnly: true}
      volumes:
        - name: config
          configMap: {name: {{ $name | quote }}}
      topologySpreadConstraints:
        {{- range $key, $otherwise := dict "kubernetes.io/hostname" "DoNotSchedule" "topology.kubernetes.io/zone" "ScheduleAnyway" }}
        - topologyKey: {{ $key }}
          whenUnsatisfiable: {{ $otherwise }}
          maxSkew: 1
          # Tainted TPU hosts are not places to spread to.
          nodeTaintsPolicy: Honor
          matchLabelKeys: [pod-template-hash]
          labelSelector:
            matchLabels:
              {{- include "slicepack.selectorLabels" $ | nindent 14 }}
        {{- end }}
      {{- with include "slicepack.podPlacement" . | trim }}
      {{- . | nindent 6 }}
      {{- end }}

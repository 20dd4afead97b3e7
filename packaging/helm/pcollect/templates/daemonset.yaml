{{- $secrets := include "pcollect.secrets" . | fromYaml -}}
{{- $annotations := deepCopy (.Values.podAnnotations | default dict) -}}
{{- if .Values.scrape.annotations }}
{{- $annotations = merge $annotations (dict "prometheus.io/scrape" "true" "prometheus.io/port" (toString .Values.listen.port) "prometheus.io/scheme" (include "pcollect.scheme" .)) -}}
{{- end -}}
apiVersion: apps/v1
kind: DaemonSet
metadata:
  name: {{ include "pcollect.name" . }}
  namespace: {{ .Release.Namespace | quote }}
  labels:
    {{- include "pcollect.labels" . | nindent 4 }}
spec:
  selector:
    matchLabels:
      {{- include "pcollect.selector" . | nindent 6 }}
  updateStrategy:
    rollingUpdate:
      maxUnavailable: 10%
  template:
    metadata:
      labels:
        {{- merge (include "pcollect.labels" . | fromYaml) (.Values.podLabels | default dict) | toYaml | nindent 8 }}
      annotations:
        {{- toYaml $annotations | nindent 8 }}
    spec:
      automountServiceAccountToken: false
      enableServiceLinks: false
      hostPID: {{ or .Values.hostPID .Values.profiles.enabled }}
      {{- if .Values.hostNetwork }}
      hostNetwork: true
      dnsPolicy: ClusterFirstWithHostNet
      {{- end }}
      {{- range $key := list "imagePullSecrets" "tolerations" "nodeSelector" "affinity" "priorityClassName" }}
      {{- with get $.Values $key }}
      {{ $key }}: {{ toJson . }}
      {{- end }}
      {{- end }}
      containers:
        - name: pcollect
          image: {{ include "pcollect.image" . | quote }}
          imagePullPolicy: {{ .Values.image.pullPolicy }}
          args: [--drop-admin, --watch-config, -c, /etc/pcollect]
          env:
            - name: NODE_NAME
              valueFrom:
                fieldRef:
                  fieldPath: spec.nodeName
            {{- with .Values.extraEnv }}
            {{- toYaml . | nindent 12 }}
            {{- end }}
          ports:
            - name: metrics
              containerPort: {{ .Values.listen.port }}
          startupProbe:
            {{- include "pcollect.probe" . | nindent 12 }}
            periodSeconds: 2
            failureThreshold: 60
          readinessProbe:
            {{- include "pcollect.probe" . | nindent 12 }}
          livenessProbe:
            {{- include "pcollect.probe" . | nindent 12 }}
            periodSeconds: 20
          terminationMessagePolicy: FallbackToLogsOnError
          securityContext:
            {{- mergeOverwrite (include "pcollect.securityContext" . | fromYaml) (.Values.securityContext | default dict) | toYaml | nindent 12 }}
          resources:
            {{- toYaml .Values.resources | nindent 12 }}
          volumeMounts:
            - name: config
              mountPath: /etc/pcollect
              readOnly: true
            - name: cgroups
              mountPath: /host/sys/fs/cgroup
              readOnly: true
              {{- if semverCompare ">=1.30.0-0" .Capabilities.KubeVersion.Version }}
              recursiveReadOnly: IfPossible # cgroup v1 has a mount for each controller
              {{- end }}
            - name: tracefs
              mountPath: /sys/kernel/tracing
              readOnly: true
            - name: container-names # only links: the logs that they lead to are not mounted
              mountPath: /var/log/containers
              readOnly: true
            {{- range $folder, $secret := $secrets }}
            - name: {{ $folder }}
              mountPath: /etc/pcollect-secrets/{{ $folder }}
              readOnly: true
            {{- end }}
            {{- with .Values.extraVolumeMounts }}
            {{- toYaml . | nindent 12 }}
            {{- end }}
      volumes:
        - name: config
          configMap:
            name: {{ include "pcollect.name" . }}
        - name: cgroups
          hostPath:
            path: /sys/fs/cgroup
            type: Directory
        - name: tracefs
          hostPath:
            path: /sys/kernel/tracing
            type: Directory
        - name: container-names
          hostPath:
            path: /var/log/containers
            type: Directory
        {{- range $folder, $secret := $secrets }}
        - name: {{ $folder }}
          secret:
            secretName: {{ quote $secret }}
            defaultMode: 256 # 0400
        {{- end }}
        {{- with .Values.extraVolumes }}
        {{- toYaml . | nindent 8 }}
        {{- end }}

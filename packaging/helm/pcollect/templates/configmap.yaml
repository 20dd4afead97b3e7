apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ include "pcollect.name" . }}
  namespace: {{ .Release.Namespace | quote }}
  labels:
    {{- include "pcollect.labels" . | nindent 4 }}
data:
  00-chart.ini: |
    [output scrape]
    format = prometheus
    {{- include "pcollect.listen" . | nindent 4 }}
    {{- if or .Values.push.otlpUrl .Values.push.remoteWriteUrl }}

    [labels]
    instance = ${NODE_NAME}
    {{- end }}
    {{- range $format, $url := dict "otlp" .Values.push.otlpUrl "remote_write" .Values.push.remoteWriteUrl }}
    {{- if $url }}

    [output {{ $format }}]
    format = {{ $format }}
    url = {{ $url }}
    {{- if eq $format "otlp" }}
    {{- /* A pod's host name is its own name, which changes as it is replaced. */}}
    resource = host.name=${NODE_NAME}, k8s.node.name=${NODE_NAME}
    {{- end }}
    {{- if $.Values.push.tokenSecret }}
    bearer_token_file = /etc/pcollect-secrets/push/token
    {{- end }}
    {{- end }}
    {{- end }}
    {{- if .Values.profiles.enabled }}
    {{- if not .Values.listen.tokenSecret }}
    {{- fail "profiles show what a node runs, and need listen.tokenSecret" }}
    {{- end }}

    [group profile]
    target = system
    events = cpu-clock:I
    frequency = {{ .Values.profiles.frequency }}
    stack = fp

    [output profiles]
    format = pprof
    {{- include "pcollect.listen" . | nindent 4 }}
    {{- end }}
  {{- range $name, $text := .Values.config }}
  {{- if not (hasSuffix ".ini" $name) }}
  {{- fail (printf "config.%s would not be read: its name must end in .ini" $name) }}
  {{- end }}
  {{- if $text }}
  {{ quote $name }}: {{ toYaml $text | indent 2 | trim }}
  {{- end }}
  {{- end }}

{{- define "pcollect.name" -}}
{{- $name := ternary .Release.Name (printf "%s-pcollect" .Release.Name) (contains "pcollect" .Release.Name) -}}
{{ $name | trunc 63 | trimSuffix "-" | quote }}
{{- end }}

{{- define "pcollect.selector" -}}
app.kubernetes.io/name: pcollect
app.kubernetes.io/instance: {{ .Release.Name | quote }}
{{- end }}

{{- define "pcollect.labels" -}}
{{ include "pcollect.selector" . }}
app.kubernetes.io/version: {{ .Chart.AppVersion | quote }}
app.kubernetes.io/managed-by: {{ .Release.Service }}
helm.sh/chart: {{ printf "%s-%s" .Chart.Name .Chart.Version | replace "+" "_" | quote }}
{{- end }}

{{- /* A file's numbers are floats, and only toJson spells 20270103 without an exponent. */ -}}
{{- define "pcollect.image" -}}
{{ .Values.image.repository }}:{{ .Values.image.tag | default .Chart.AppVersion | toJson | trimAll "\"" }}
{{- end }}

{{- define "pcollect.scheme" -}}
{{ if .Values.listen.tlsSecret }}https{{ else }}http{{ end }}
{{- end }}

{{- define "pcollect.probe" -}}
httpGet:
  path: /healthz
  port: metrics
  scheme: {{ include "pcollect.scheme" . | upper }}
timeoutSeconds: 5
{{- end }}

{{- /* The Secrets to mount, by the name of their folder in /etc/pcollect-secrets. */ -}}
{{- define "pcollect.secrets" -}}
{{- with .Values.listen.tlsSecret }}
tls: {{ quote . }}
{{- end }}
{{- with .Values.listen.tokenSecret }}
listen: {{ quote . }}
{{- end }}
{{- with .Values.push.tokenSecret }}
push: {{ quote . }}
{{- end }}
{{- end }}

{{- /* Root, because Kubernetes gives no other user capabilities, and only root reads tracefs. */ -}}
{{- define "pcollect.securityContext" -}}
{{- $capabilities := .Values.capabilities | default list }}
{{- if .Values.profiles.enabled }}
{{- $capabilities = concat $capabilities (list "SYS_PTRACE" "DAC_READ_SEARCH" "SYSLOG") | uniq }}
{{- if semverCompare ">=1.30.0-0" .Capabilities.KubeVersion.Version }}
appArmorProfile:
  type: Unconfined
{{- end }}
{{- end }}
runAsUser: 0
{{- /* The API server refuses a privileged container that has this. */}}
{{- if not (get (.Values.securityContext | default dict) "privileged") }}
allowPrivilegeEscalation: false
{{- end }}
readOnlyRootFilesystem: true
seccompProfile:
  type: RuntimeDefault
capabilities:
  drop: [ALL]
  add: {{ toJson $capabilities }}
{{- end }}

{{- define "pcollect.listen" -}}
listen = {{ .Values.listen.address }}:{{ .Values.listen.port }}
{{- if .Values.listen.tlsSecret }}
cert_file = /etc/pcollect-secrets/tls/tls.crt
key_file = /etc/pcollect-secrets/tls/tls.key
{{- end }}
{{- if .Values.listen.tokenSecret }}
bearer_token_file = /etc/pcollect-secrets/listen/token
{{- end }}
{{- end }}

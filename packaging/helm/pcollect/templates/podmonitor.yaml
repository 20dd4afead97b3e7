{{- with .Values.scrape.podMonitor }}
{{- if .enabled -}}
apiVersion: monitoring.coreos.com/v1
kind: PodMonitor
metadata:
  name: {{ include "pcollect.name" $ }}
  namespace: {{ $.Release.Namespace | quote }}
  labels:
    {{- merge (include "pcollect.labels" $ | fromYaml) (.labels | default dict) | toYaml | nindent 4 }}
spec:
  selector:
    matchLabels:
      {{- include "pcollect.selector" $ | nindent 6 }}
  podMetricsEndpoints:
    - port: metrics
      scheme: {{ include "pcollect.scheme" $ }}
      interval: {{ .interval }}
      honorLabels: true
      {{- with .tlsConfig }}
      tlsConfig: {{ toJson . }}
      {{- end }}
      {{- with $.Values.listen.tokenSecret }}
      authorization:
        credentials:
          name: {{ quote . }}
          key: token
      {{- end }}
      relabelings:
        - sourceLabels: [__meta_kubernetes_pod_node_name]
          targetLabel: instance
        - targetLabel: job
          replacement: pcollect
        # These name what was counted, and not the agent that counted it.
        - action: labeldrop
          regex: namespace|pod|container
{{- end }}
{{- end }}

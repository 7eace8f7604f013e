{{- if .Values.serviceMonitor.enabled -}}
apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
metadata:
  {{- include "statehive.metadata" (list . .Values.serviceMonitor.labels) | nindent 2 }}
spec:
  selector:
    matchLabels:
      {{- include "statehive.selector" . | nindent 6 }}
      app.kubernetes.io/component: nodes
  endpoints:
    - port: metrics
      interval: {{ .Values.serviceMonitor.interval | quote }}
      {{- with .Values.serviceMonitor.tokenSecret }}
      authorization:
        credentials:
          name: {{ . | quote }}
          key: token
      {{- end }}
      {{- if and .Values.serviceMonitor.tokenSecret .Values.tlsSecret }}
      scheme: https
      tlsConfig:
        serverName: {{ include "statehive.name" . }}.{{ .Release.Namespace }}.svc
        ca:
          secret:
            name: {{ .Values.tlsSecret | quote }}
            key: ca.crt
      {{- end }}
      relabelings:
        - targetLabel: job
          replacement: {{ include "statehive.job" . }}
        # A pod keeps its name when it is replaced, but not its address.
        - targetLabel: instance
          sourceLabels: [__meta_kubernetes_pod_name]
{{- end }}

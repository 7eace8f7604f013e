{{- if .Values.alerts.enabled -}}
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata:
  {{- include "statehive.metadata" (list . .Values.alerts.labels) | nindent 2 }}
spec:
  groups:
    {{- (.Files.Get "prometheus/rules.yml" | fromYaml).groups | toYaml | nindent 4 }}
    {{- if .Values.serviceMonitor.enabled }}
    # A pod that cannot be scheduled is no target at all, so StatehiveDown misses it.
    - name: statehive-pods
      rules:
        - alert: StatehiveAbsent
          expr: absent(up{job="{{ include "statehive.job" . }}"})
          for: 5m
          labels:
            severity: critical
          annotations:
            summary: Prometheus finds no pod of {{ include "statehive.name" . }}.
            action: kubectl describe --namespace {{ .Release.Namespace }} statefulset,pod --selector app.kubernetes.io/instance={{ .Release.Name }}
    {{- end }}
{{- end }}

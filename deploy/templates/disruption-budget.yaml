{{- /* One server has none: a budget could only keep its machine from ever being drained. */}}
{{- if .Values.postgres.secret -}}
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  {{- include "statehive.metadata" (list . dict) | nindent 2 }}
spec:
  maxUnavailable: 1
  selector:
    matchLabels:
      {{- include "statehive.selector" . | nindent 6 }}
{{- end }}

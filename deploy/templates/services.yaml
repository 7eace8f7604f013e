apiVersion: v1
kind: Service
metadata:
  {{- include "statehive.metadata" (list . dict) | nindent 2 }}
  {{- with .Values.service.annotations }}
  annotations:
    {{- toYaml . | nindent 4 }}
  {{- end }}
spec:
  type: {{ .Values.service.type }}
  selector:
    {{- include "statehive.selector" . | nindent 4 }}
  ports:
    - name: grpc
      port: 50051
      targetPort: grpc
    {{- if .Values.http.enabled }}
    - name: http
      port: 8080
      targetPort: http
    {{- end }}
---
# Names each pod, ready or not, for the other nodes and for Prometheus. Only this Service has the
# metrics, so a load balancer never exposes them.
apiVersion: v1
kind: Service
metadata:
  name: {{ include "statehive.name" . }}-nodes
  namespace: {{ .Release.Namespace | quote }}
  labels:
    {{- include "statehive.labels" . | nindent 4 }}
    app.kubernetes.io/component: nodes
spec:
  clusterIP: None
  publishNotReadyAddresses: true
  selector:
    {{- include "statehive.selector" . | nindent 4 }}
  ports:
    - name: grpc
      port: 50051
      targetPort: grpc
    - name: metrics
      port: 9464
      targetPort: metrics

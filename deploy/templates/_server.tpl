{{/* The server's flags, as a YAML map. */}}
{{- define "statehive.flags" -}}
{{- $name := include "statehive.name" . -}}
{{- $service := printf "%s.%s" $name .Release.Namespace -}}
listen: 0.0.0.0:50051
metrics-listen: 0.0.0.0:9464
socket: /tmp/statehive.sock
{{- if and .Values.postgres.secret .Values.tlsSecret }}
{{- /* A certificate cannot name a pod's address. */}}
advertise: $(POD_NAME).{{ $name }}-nodes.{{ .Release.Namespace }}.svc:50051
tls-node-ca: /etc/statehive/tls/ca.crt
{{- else if .Values.postgres.secret }}
advertise: $(POD_IP):50051
{{- end }}
{{- if .Values.tlsSecret }}
tls-cert: /etc/statehive/tls/tls.crt
tls-key: /etc/statehive/tls/tls.key
{{- end }}
{{- if .Values.tokensSecret }}
tokens: /etc/statehive/tokens/tokens
{{- end }}
{{- if .Values.serviceMonitor.tokenSecret }}
metrics-need-token: true
{{- end }}
{{- if .Values.http.enabled }}
http-listen: 0.0.0.0:8080
http-hosts: {{ concat (list $name $service (print $service ".svc") (print $service ".svc.cluster.local")) .Values.http.hosts | join "," | quote }}
{{- end }}
{{- end -}}

{{- define "statehive.args" -}}
{{- $own := include "statehive.flags" . | fromYaml -}}
{{- range $flag, $_ := .Values.flags -}}
{{- if or (hasKey $own $flag) (has $flag (list "store" "definitions")) -}}
{{- fail (printf "flags.%s: the chart sets this flag itself; see values.yaml" $flag) -}}
{{- end -}}
{{- end -}}
{{- range $flags := list $own .Values.flags -}}
{{- range $flag, $value := $flags -}}
{{- if not (kindIs "bool" $value) }}
{{- /* Only toJson writes a million as 1000000. */}}
- {{ printf "--%s=%s" $flag (kindIs "string" $value | ternary $value (toJson $value)) | quote }}
{{- else if $value }}
- {{ printf "--%s" $flag | quote }}
{{- end -}}
{{- end -}}
{{- end -}}
{{- end -}}

{{/* What is mounted under /etc/statehive, as a YAML map from a folder's name to its volume. */}}
{{- define "statehive.files" -}}
{{- range $folder, $secret := dict "tokens" .Values.tokensSecret "tls" .Values.tlsSecret "postgres" .Values.postgres.caSecret }}
{{- if $secret }}
{{ $folder }}:
  secret:
    secretName: {{ $secret | quote }}
{{- end }}
{{- end }}
{{- with .Values.definitionsConfigMap }}
definitions:
  configMap:
    name: {{ . | quote }}
{{- end }}
{{- end -}}

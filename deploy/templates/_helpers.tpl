{{/* The name of the release's objects. A StatefulSet's may have 52 characters. */}}
{{- define "statehive.name" -}}
{{- $name := .Release.Name | replace "." "-" -}}
{{- if not (and (contains "statehive" $name) (regexMatch "^[a-z]" $name)) -}}
{{- $name = printf "statehive-%s" $name -}}
{{- end -}}
{{- $name | trunc 52 | trimAll "-" -}}
{{- end -}}

{{- define "statehive.selector" -}}
app.kubernetes.io/name: statehive
app.kubernetes.io/instance: {{ .Release.Name | quote }}
{{- end -}}

{{- define "statehive.labels" -}}
{{ include "statehive.selector" . }}
app.kubernetes.io/version: {{ .Chart.AppVersion | quote }}
app.kubernetes.io/managed-by: {{ .Release.Service }}
{{- end -}}

{{/* Takes a list of the root context and the object's further labels. */}}
{{- define "statehive.metadata" -}}
{{- $root := first . -}}
name: {{ include "statehive.name" $root }}
namespace: {{ $root.Release.Namespace | quote }}
labels:
  {{- merge (include "statehive.labels" $root | fromYaml) (last . | default dict) | toYaml | nindent 2 }}
{{- end -}}

{{/* Prometheus's `job`. The alerts add up a job's servers, so each release has its own. */}}
{{- define "statehive.job" -}}
statehive/{{ .Release.Namespace }}/{{ .Release.Name }}
{{- end -}}

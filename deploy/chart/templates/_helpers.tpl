{{- define "unasked.name" -}}
{{ .Release.Name | trunc 48 | trimSuffix "-" }}
{{- end }}

{{/* Takes root and role. */}}
{{- define "unasked.labels" -}}
app.kubernetes.io/name: unasked
app.kubernetes.io/instance: {{ quote .root.Release.Name }}
app.kubernetes.io/component: {{ .role }}
{{- end }}

{{- define "unasked.pod" -}}
enableServiceLinks: false
{{- with .Values.serviceAccountName }}
serviceAccountName: {{ include "unasked.text" . | quote }}
{{- end }}
{{- with .Values.imagePullSecrets }}
imagePullSecrets: {{ toJson . }}
{{- end }}
securityContext:
  runAsNonRoot: true
  runAsUser: 65532
  runAsGroup: 65532
  fsGroup: 65532
  seccompProfile: { type: RuntimeDefault }
{{- end }}

{{- define "unasked.container" -}}
name: unasked
image: {{ required "set image to the one that you built from the Dockerfile" .Values.image | quote }}
securityContext:
  allowPrivilegeEscalation: false
  readOnlyRootFilesystem: true
  capabilities: { drop: [ALL] }
{{- end }}

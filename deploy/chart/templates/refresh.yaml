{{- with .Values.refresh }}
{{- if .enabled }}
{{- $name := printf "%s-refresh" (include "unasked.name" $ | trunc 44) }}
{{- $labels := include "unasked.labels" (dict "root" $ "role" "refresh") }}
{{- $setup := dict "env" (dict "TMPDIR" "/data") "volumes" list "mounts" list }}
{{- include "unasked.mount" (list $setup "data" (dict "persistentVolumeClaim" (dict "claimName" $name))) }}
{{- include "unasked.secret" (list $setup "keys" $.Values.keySecret (dict "UNASKED_KEY_FOLDER" "")) }}
{{- include "unasked.secret" (list $setup "signing" .signKeySecret (dict "UNASKED_SIGN_KEY" "key")) }}
{{- include "unasked.extend" (list $setup $.Values .env) }}
apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  name: {{ $name }}
  labels: {{- $labels | nindent 4 }}
spec:
  accessModes: [ReadWriteOnce]
  resources:
    requests: { storage: {{ .volumeSize | default (ternary "150Gi" "100Gi" (empty .script)) | include "unasked.text" | quote }} }
---
apiVersion: batch/v1
kind: CronJob
metadata:
  name: {{ $name }}
  labels: {{- $labels | nindent 4 }}
spec:
  schedule: {{ .schedule | quote }}
  concurrencyPolicy: Forbid
  jobTemplate:
    spec:
      backoffLimit: 2
      template:
        metadata:
          labels: {{- $labels | nindent 12 }}
        spec:
          {{- include "unasked.pod" $ | nindent 10 }}
          restartPolicy: Never
          nodeSelector: {{ toJson .nodeSelector }}
          tolerations: {{ toJson .tolerations }}
          containers:
            - {{- include "unasked.container" $ | nindent 14 }}
              command: [bash, -euo, pipefail, -c]
              {{- if .script }}
              args: [{{ toJson .script }}]
              {{- else }}
              {{- $address := .sync.dataset }}
              {{- range $.Values.datasets }}
              {{- if and (not $address) (eq (base .) "passwords") }}{{ $address = . }}{{ end }}
              {{- end }}
              {{- $address = required "set refresh.sync.dataset, or refresh.script" $address }}
              args:
                - |
                  unasked sync "$1" "${@:4}" <<< "$3"
                  unasked publish "$1" "$2"
                - refresh
                - {{ base $address | toJson }}
                - {{ toJson $address }}
                {{- $words := list }}
                {{- range .sync.banned }}{{ $words = append $words (include "unasked.text" .) }}{{ end }}
                {{- /* Kubernetes reads $$ in an argument as $. */}}
                - {{ join "\n" $words | replace "$" "$$" | toJson }}
                - --max-shrink={{ include "unasked.text" .sync.maxShrink }}
                {{- if .sync.banned }}
                - --banned=-
                {{- end }}
                {{- with .sync.from }}
                - {{ printf "--from=%s" . | toJson }}
                {{- end }}
                {{- range .sync.flags }}
                - {{ include "unasked.text" . | toJson }}
                {{- end }}
              {{- end }}
              env: {{ include "unasked.env" $setup.env }}
              {{- with .storageSecret | default $.Values.storageSecret }}
              envFrom:
                - secretRef: { name: {{ include "unasked.text" . | quote }} }
              {{- end }}
              resources: {{ include "unasked.resources" (list .resources "") }}
              volumeMounts: {{ toJson $setup.mounts }}
          volumes: {{ toJson $setup.volumes }}
{{- end }}
{{- end }}

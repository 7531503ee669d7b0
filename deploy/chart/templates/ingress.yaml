{{- with .Values.ingress }}
{{- if .enabled }}
{{- $name := include "unasked.name" $ }}
{{- $host := required "set ingress.host to the name that clients will ask for" .host }}
{{- $annotations := dict "nginx.ingress.kubernetes.io/proxy-body-size" .maxBodySize }}
{{- if (include "unasked.publicEnv" $ | fromJson).UNASKED_TLS_CERT }}
{{- $_ := set $annotations "nginx.ingress.kubernetes.io/backend-protocol" "HTTPS" }}
{{- end }}
{{- range $key, $value := .annotations }}{{ $_ := set $annotations $key $value }}{{ end }}
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata:
  name: {{ quote $name }}
  labels: {{- include "unasked.labels" (dict "root" $ "role" "ingress") | nindent 4 }}
  annotations: {{ include "unasked.annotations" $annotations }}
spec:
  {{- with .className }}
  ingressClassName: {{ quote . }}
  {{- end }}
  {{- with .tlsSecret }}
  tls:
    - { hosts: [{{ quote $host }}], secretName: {{ include "unasked.text" . | quote }} }
  {{- end }}
  rules:
    - host: {{ quote $host }}
      http:
        paths:
          - path: /
            pathType: Prefix
            backend:
              service: { name: {{ quote $name }}, port: { name: http } }
{{- end }}
{{- end }}

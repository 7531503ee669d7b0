{{/*
One set of like pods, with its service and its autoscaler. Takes root, role, service (its name),
settings, args, public (whether clients reach it) and holdsTables.
*/}}
{{- define "unasked.tier" -}}
{{- $values := .root.Values }}
{{- $name := printf "%s-%s" (include "unasked.name" .root) .role }}
{{- $labels := include "unasked.labels" . }}
{{- $env := dict "UNASKED_LISTEN" "0.0.0.0:8080" "UNASKED_ADMIN_LISTEN" "0.0.0.0:9090" "UNASKED_LOG_FORMAT" "json" "UNASKED_SHUTDOWN_DELAY" "5s" }}
{{- $hasKeys := and .holdsTables $values.keySecret }}
{{- if $hasKeys }}{{ $_ := set $env "UNASKED_KEY_FOLDER" "/keys" }}{{ end }}
{{- if .public }}{{ $env = mergeOverwrite $env $values.env }}{{ end }}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: {{ $name }}
  labels: {{- $labels | nindent 4 }}
spec:
  {{- if not .settings.autoscaling.enabled }}
  replicas: {{ .settings.replicas }}
  {{- end }}
  progressDeadlineSeconds: {{ add .settings.startupSeconds 600 }}
  selector:
    matchLabels: {{- $labels | nindent 6 }}
  template:
    metadata:
      labels: {{- $labels | nindent 8 }}
      annotations:
        prometheus.io/scrape: "true"
        prometheus.io/port: "9090"
    spec:
      {{- include "unasked.pod" .root | nindent 6 }}
      nodeSelector: {{ toJson .settings.nodeSelector }}
      tolerations: {{ toJson .settings.tolerations }}
      topologySpreadConstraints:
        - maxSkew: 1
          topologyKey: kubernetes.io/hostname
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels: {{- $labels | nindent 14 }}
      containers:
        - {{- include "unasked.container" .root | nindent 10 }}
          args: {{ toJson .args }}
          env:
            {{- range $key, $value := $env }}
            - { name: {{ $key }}, value: {{ $value | toString | quote }} }
            {{- end }}
          {{- if and .holdsTables $values.storageSecret }}
          envFrom:
            - secretRef: { name: {{ $values.storageSecret }} }
          {{- end }}
          ports:
            - { name: http, containerPort: 8080 }
            - { name: admin, containerPort: 9090 }
          startupProbe:
            httpGet: { path: /readyz, port: admin }
            periodSeconds: 2
            failureThreshold: {{ max 1 (div .settings.startupSeconds 2) }}
          readinessProbe:
            httpGet: { path: /readyz, port: admin }
            periodSeconds: 2
          livenessProbe:
            httpGet: { path: /healthz, port: admin }
            timeoutSeconds: 5
          resources: {{ toJson .settings.resources }}
          {{- if .holdsTables }}
          volumeMounts:
            - { name: cache, mountPath: /data }
            {{- if $hasKeys }}
            - { name: keys, mountPath: /keys, readOnly: true }
            {{- end }}
      volumes:
        - name: cache
          emptyDir: { sizeLimit: {{ .settings.cacheSize }} }
        {{- if $hasKeys }}
        - name: keys
          secret: { secretName: {{ $values.keySecret }}, defaultMode: 288 }
        {{- end }}
          {{- end }}
---
apiVersion: v1
kind: Service
metadata:
  name: {{ .service }}
  labels: {{- $labels | nindent 4 }}
spec:
  type: {{ ternary $values.service.type "ClusterIP" .public }}
  selector: {{- $labels | nindent 4 }}
  ports:
    - { name: http, port: {{ ternary $values.service.port 80 .public }}, targetPort: http }
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: {{ $name }}
  labels: {{- $labels | nindent 4 }}
spec:
  maxUnavailable: 1
  selector:
    matchLabels: {{- $labels | nindent 6 }}
{{- if .settings.autoscaling.enabled }}
---
apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
metadata:
  name: {{ $name }}
  labels: {{- $labels | nindent 4 }}
spec:
  scaleTargetRef: { apiVersion: apps/v1, kind: Deployment, name: {{ $name }} }
  minReplicas: {{ .settings.replicas }}
  maxReplicas: {{ .settings.autoscaling.maxReplicas }}
  metrics:
    - type: Resource
      resource:
        name: cpu
        target: { type: Utilization, averageUtilization: {{ .settings.autoscaling.cpuPercent }} }
{{- end }}
{{- end }}

{{/*
One set of like pods, with its service and its autoscaler. Takes root, role, service (its name),
settings, args, public (whether clients reach it) and holdsTables.
*/}}
{{- define "unasked.tier" -}}
{{- $values := .root.Values }}
{{- $name := printf "%s-%s" (include "unasked.name" .root) .role }}
{{- $labels := include "unasked.labels" . }}
{{- $setup := include "unasked.setup" . | fromJson }}
{{- $hasTls := get $setup.env "UNASKED_TLS_CERT" | empty | not }}
{{- $startup := int .settings.startupSeconds }}
{{- /* A gateway cannot be ready before its shards are. */}}
{{- if not .holdsTables }}{{ $startup = add $startup $values.servers.startupSeconds }}{{ end }}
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
  progressDeadlineSeconds: {{ add $startup 600 }}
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
      {{- with $values.terminationGracePeriodSeconds }}
      terminationGracePeriodSeconds: {{ int . }}
      {{- end }}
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
          env: {{ include "unasked.env" $setup.env }}
          {{- if and .holdsTables $values.storageSecret }}
          envFrom:
            - secretRef: { name: {{ include "unasked.text" $values.storageSecret | quote }} }
          {{- end }}
          ports:
            - { name: http, containerPort: 8080 }
            - { name: admin, containerPort: 9090 }
          # The admin port has no TLS or token. Only readiness asks /readyz, since the other two probes
          # would kill a pod that is waiting.
          startupProbe:
            httpGet: { path: /healthz, port: admin }
            periodSeconds: 2
            failureThreshold: {{ max 1 (div $startup 2) }}
          readinessProbe:
            httpGet: { path: /readyz, port: admin }
            periodSeconds: 2
          livenessProbe:
            httpGet: { path: /healthz, port: admin }
            timeoutSeconds: 5
          resources: {{ include "unasked.resources" (list .settings.resources .settings.cacheSize) }}
          volumeMounts: {{ toJson $setup.mounts }}
      volumes: {{ toJson $setup.volumes }}
---
apiVersion: v1
kind: Service
metadata:
  name: {{ quote .service }}
  labels: {{- $labels | nindent 4 }}
  {{- $service := ternary $values.service (dict "type" "ClusterIP" "port" (ternary 443 80 $hasTls)) .public }}
  {{- with $service.annotations }}
  annotations: {{ include "unasked.annotations" . }}
  {{- end }}
spec:
  type: {{ $service.type }}
  {{- /* Under the policy Cluster, a pod sees a node's address in place of its client's. */}}
  {{- with $service.externalTrafficPolicy | default (ternary "Local" "" (eq $service.type "LoadBalancer")) }}
  externalTrafficPolicy: {{ . }}
  {{- end }}
  selector: {{- $labels | nindent 4 }}
  ports:
    - name: http
      port: {{ $service.port }}
      targetPort: http
      {{- if $hasTls }}
      appProtocol: https
      {{- end }}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: {{ $name }}
  labels: {{- $labels | nindent 4 }}
spec:
  maxUnavailable: 1
  # Or pods that are waiting would keep their nodes from being drained.
  unhealthyPodEvictionPolicy: AlwaysAllow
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

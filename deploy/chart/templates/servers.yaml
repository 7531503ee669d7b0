{{- include "unasked.check" . }}
{{- $name := include "unasked.name" . }}
{{- $shards := int .Values.shards }}
{{- $serve := prepend .Values.datasets "serve" }}
{{- if le $shards 1 }}
{{ include "unasked.tier" (dict "root" . "role" "server" "service" $name "settings" .Values.servers "args" $serve "public" true "holdsTables" true) }}
{{- else }}
{{- $scheme := ternary "http" "https" (empty .Values.shardTlsSecret) }}
{{- $gateway := list "gateway" }}
{{- range $index := until $shards }}
{{- $service := printf "%s-shard-%d" $name $index }}
{{- $args := append $serve (printf "--shard=%d/%d" $index $shards) }}
{{- $gateway = append $gateway (printf "%s://%s" $scheme $service) }}
{{ include "unasked.tier" (dict "root" $ "role" (printf "shard-%d" $index) "service" $service "settings" $.Values.servers "args" $args "public" false "holdsTables" true) }}
{{- end }}
{{ include "unasked.tier" (dict "root" . "role" "gateway" "service" $name "settings" .Values.gateway "args" $gateway "public" true "holdsTables" false) }}
{{- end }}

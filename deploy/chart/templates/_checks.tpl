{{/* Refuses values that have the types of values.schema.json, and still cannot work. Takes the root. */}}
{{- define "unasked.check" -}}
{{- $values := .Values }}
{{- if not $values.datasets }}{{ fail "set datasets to what you published, as s3://BUCKET/NAME" }}{{ end }}
{{- include "unasked.checkSpelling" $values }}

{{- $env := include "unasked.publicEnv" . | fromJson }}
{{- if gt (int $values.shards) 1 }}
{{- if $values.keySecret }}{{ fail "shards must be 1 with keySecret, since a dataset with an OPRF key cannot be split into shards" }}{{ end }}
{{- if and $values.tokenSecret (not $values.shardTokenSecret) }}
{{- fail "set shardTokenSecret beside tokenSecret, or any pod could ask the shards without a token" }}
{{- end }}
{{- end }}

{{- $limitBy := toString $env.UNASKED_LIMIT_BY }}
{{- if and (eq $limitBy "token") (not $env.UNASKED_TOKEN_FILE) }}
{{- fail "limitBy is token, so set tokenSecret" }}
{{- end }}
{{- if and (hasPrefix "header:" $limitBy) (not $env.UNASKED_TRUSTED_PROXY) }}
{{- fail "limitBy names a header, so set trustedProxies to the network of the proxy that sets it" }}
{{- end }}
{{- if and ($values.ingress).enabled (include "unasked.sharesAllowance" .) }}
{{- fail "set trustedProxies to the network of the Ingress controller's pods, or all clients would share one allowance" }}
{{- end }}
{{- end }}

{{/*
Helm ignores a key that the chart does not know, and values files use such keys for YAML anchors. But a
misspelt or misplaced setting for access would leave the server open without a word. Takes the values.
*/}}
{{- define "unasked.checkSpelling" -}}
{{- $known := list "tokenSecret" "tlsSecret" "trustedProxies" "limitBy" "shardTokenSecret" "shardTlsSecret" }}
{{- range $prefix, $section := dict "" . "servers." .servers "gateway." .gateway "service." .service }}
{{- range $key, $_ := $section }}
{{- $path := print $prefix $key }}
{{- if and (regexMatch "(?i)^(shard.?)?(token|tls|trusted|limit.?by)" $key) (not (has $path $known)) }}
{{- fail (printf "there is no setting %s. Those for access are at the top level: %s" $path (join ", " $known)) }}
{{- end }}
{{- end }}
{{- end }}
{{- end }}

{{/*
A pod's setup is a dict of env (a map of variables), volumes and mounts. The first three templates add to
one in place, and print nothing.
*/}}

{{/* Mounts a volume at /NAME. Takes the setup, the name and the volume's source. */}}
{{- define "unasked.mount" -}}
{{- $setup := index . 0 }}{{ $name := index . 1 }}{{ $source := index . 2 }}
{{- $mount := dict "name" $name "mountPath" (print "/" $name) "readOnly" (hasKey $source "secret") }}
{{- $_ := set $setup "mounts" (append $setup.mounts $mount) }}
{{- $_ := set $setup "volumes" (append $setup.volumes (set $source "name" $name)) }}
{{- end }}

{{/*
Mounts a Secret, if one is named. Takes the setup, the mount's name, the Secret, and a map from each variable
to the entry that it should point at, or to "" for the whole folder. Other entries stay out of the pod.
There is no subPath, under which a pod would never see the Secret change.
*/}}
{{- define "unasked.secret" -}}
{{- $setup := index . 0 }}{{ $name := index . 1 }}{{ $variables := index . 3 }}
{{- with index . 2 }}
{{- /* The mode is 0440. */}}
{{- $secret := dict "secretName" (include "unasked.text" .) "defaultMode" 288 }}
{{- range $variable, $entry := $variables }}
{{- $_ := set $setup.env $variable (printf "/%s/%s" $name $entry | clean) }}
{{- if $entry }}{{ $_ := set $secret "items" (append ($secret.items | default list) (dict "key" $entry "path" $entry)) }}{{ end }}
{{- end }}
{{- include "unasked.mount" (list $setup $name (dict "secret" $secret)) }}
{{- end }}
{{- end }}

{{/* Adds the operator's own volumes and variables. Takes the setup, the values, and maps of variables, of which the last wins. */}}
{{- define "unasked.extend" -}}
{{- $setup := index . 0 }}{{ $values := index . 1 }}
{{- range $added := $values.volumes }}
{{- range $setup.volumes }}
{{- if eq .name $added.name }}{{ fail (printf "volumes: a pod already has a volume named %s, so choose another name" .name) }}{{ end }}
{{- end }}
{{- $_ := set $setup "volumes" (append $setup.volumes $added) }}
{{- end }}
{{- range $values.volumeMounts }}{{ $_ := set $setup "mounts" (append $setup.mounts .) }}{{ end }}
{{- range slice . 2 }}
{{- range $name, $value := . }}{{ $_ := set $setup.env $name $value }}{{ end }}
{{- end }}
{{- end }}

{{/* The setup of a tier's pods, in JSON. Takes what unasked.tier does. */}}
{{- define "unasked.setup" -}}
{{- $values := .root.Values }}
{{- $env := dict "UNASKED_LISTEN" "0.0.0.0:8080" "UNASKED_ADMIN_LISTEN" "0.0.0.0:9090" "UNASKED_WAIT" "true" "UNASKED_LOG_FORMAT" "json" "UNASKED_SHUTDOWN_DELAY" "5s" }}
{{- $setup := dict "env" $env "volumes" list "mounts" list }}

{{- if .holdsTables }}
{{- $cache := dict }}
{{- with .settings.cacheSize }}{{ $_ := set $cache "sizeLimit" (include "unasked.text" .) }}{{ end }}
{{- include "unasked.mount" (list $setup "data" (dict "emptyDir" $cache)) }}
{{- include "unasked.secret" (list $setup "keys" $values.keySecret (dict "UNASKED_KEY_FOLDER" "")) }}
{{- else }}
{{- with $values.shardTokenSecret }}
{{- $_ := set $env "UNASKED_SHARD_TOKEN" (dict "secretKeyRef" (dict "name" (include "unasked.text" .) "key" "token")) }}
{{- end }}
{{- include "unasked.secret" (list $setup "shard-ca" $values.shardTlsSecret (dict "UNASKED_CA_FILE" "ca.crt")) }}
{{- end }}

{{- $tokens := ternary $values.tokenSecret $values.shardTokenSecret .public }}
{{- $tls := ternary $values.tlsSecret $values.shardTlsSecret .public }}
{{- include "unasked.secret" (list $setup "tokens" $tokens (dict "UNASKED_TOKEN_FILE" "tokens")) }}
{{- include "unasked.secret" (list $setup "tls" $tls (dict "UNASKED_TLS_CERT" "tls.crt" "UNASKED_TLS_KEY" "tls.key")) }}

{{- $shared := $values.env | default dict }}
{{- if .public }}
{{- with $values.trustedProxies }}{{ $_ := set $env "UNASKED_TRUSTED_PROXY" . }}{{ end }}
{{- with $values.limitBy }}{{ $_ := set $env "UNASKED_LIMIT_BY" . }}{{ end }}
{{- else }}
{{- /* A shard's only client is the gateway, which these would throttle or lock out. */}}
{{- range list "RATE_LIMIT" "OPRF_RATE_LIMIT" "LIMIT_BY" "TRUSTED_PROXY" "ALLOW_ORIGIN" "TOKEN_FILE" "TLS_CERT" "TLS_KEY" "IDLE_TIMEOUT" "WEB" "WEB_POLICY" }}
{{- $shared = omit $shared (print "UNASKED_" .) }}
{{- end }}
{{- end }}
{{- include "unasked.extend" (list $setup $values $shared .settings.env) }}
{{- toJson $setup }}
{{- end }}

{{/* The variables of the pods that clients reach, in JSON. Takes the root. */}}
{{- define "unasked.publicEnv" -}}
{{- $isWhole := le (int .Values.shards) 1 }}
{{- $tier := dict "root" . "public" true "holdsTables" $isWhole "settings" (ternary .Values.servers .Values.gateway $isWhole) }}
{{- (include "unasked.setup" $tier | fromJson).env | toJson }}
{{- end }}

{{/* Prints something if those pods would count all clients behind a proxy as one. Takes the root. */}}
{{- define "unasked.sharesAllowance" -}}
{{- $env := include "unasked.publicEnv" . | fromJson }}
{{- if not (or $env.UNASKED_TRUSTED_PROXY (eq (toString $env.UNASKED_LIMIT_BY) "token")) }}yes{{ end }}
{{- end }}

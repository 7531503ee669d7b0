{{/* From what a values file holds to what a container needs. */}}

{{/* A value as a person would type it. Helm reads every number as a float, and prints a large one as 1.07e+09. */}}
{{- define "unasked.text" -}}
{{- if kindIs "slice" . }}
{{- range $at, $item := . }}{{ if $at }},{{ end }}{{ include "unasked.text" $item }}{{ end }}
{{- else if kindIs "float64" . }}{{ toJson . }}
{{- else }}{{ . }}
{{- end }}
{{- end }}

{{/* Annotations, from a map whose values need not be text. A null leaves its key out. */}}
{{- define "unasked.annotations" -}}
{{- $annotations := dict }}
{{- range $key, $value := . }}
{{- if not (kindIs "invalid" $value) }}{{ $_ := set $annotations $key (include "unasked.text" $value) }}{{ end }}
{{- end }}
{{- toJson $annotations }}
{{- end }}

{{/* A container's env, from a map of variables. A null leaves its variable out. */}}
{{- define "unasked.env" -}}
{{- $takesOff := list "UNASKED_RATE_LIMIT" "UNASKED_OPRF_RATE_LIMIT" "UNASKED_WEB_POLICY" }}
{{- $env := list }}
{{- range $name, $value := . }}
{{- if kindIs "map" $value }}
{{- $env = append $env (dict "name" $name "valueFrom" $value) }}
{{- else if not (kindIs "invalid" $value) }}
{{- $text := include "unasked.text" $value }}
{{- /* YAML reads a bare `off` as false. */}}
{{- if and (eq $text "false") (has $name $takesOff) }}{{ $text = "off" }}{{ end }}
{{- $env = append $env (dict "name" $name "value" $text) }}
{{- end }}
{{- end }}
{{- toJson $env }}
{{- end }}

{{/*
A container's resources. Takes those given and the size of its cache, if it has one. A node that runs
short of disk first evicts the pods that use more than they requested, and logs count too.
*/}}
{{- define "unasked.resources" -}}
{{- $resources := first . | default dict | deepCopy }}
{{- $requests := $resources.requests | default dict }}
{{- /* A limit alone counts as the request too. */}}
{{- if not (or (hasKey $requests "ephemeral-storage") (hasKey ($resources.limits | default dict) "ephemeral-storage")) }}
{{- $_ := set $requests "ephemeral-storage" (last . | default "64Mi" | include "unasked.text") }}
{{- end }}
{{- set $resources "requests" $requests | toJson }}
{{- end }}

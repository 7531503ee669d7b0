apiVersion: v2
name: unasked
description: Private lookups for the web, served from datasets in object storage
type: application
version: 0.1.0
appVersion: 0.1.0
kubeVersion: ">=1.27.0-0"

# The image that you built from the Dockerfile, with its tag. Required.
image: ""
imagePullSecrets: []

# What to serve, as `unasked publish` named it: s3://BUCKET/NAME. Required.
datasets: []
# A Secret of AWS_* variables. Leave it empty to use the service account's role.
storageSecret: ""
serviceAccountName: ""
# A Secret with a NAME.oprf-key for each dataset that needs one.
keySecret: ""

# A Secret with the entry `tokens`: the bearer tokens that clients must send, one on each line.
tokenSecret: ""
# A Secret with tls.crt and tls.key, if the pods themselves should serve HTTPS.
tlsSecret: ""

# The networks of the proxies in front, such as that of the Ingress controller's pods. Without them, all
# clients behind a proxy share one allowance. Whoever is in these networks can pose as any client.
trustedProxies: []
# What the limits count as one client: address (the default), token or header:NAME.
limitBy: ""

# Parts that each table is split into. Above 1, a gateway stands before them.
shards: 1
# A Secret with the entries `token`, which the gateway sends, and `tokens`, which the shards accept.
shardTokenSecret: ""
# A Secret with tls.crt and tls.key for the names RELEASE-shard-0, RELEASE-shard-1 and so on, and with
# ca.crt, by which the gateway checks them.
shardTlsSecret: ""

servers:
  # Of each shard.
  replicas: 2
  # A pod keeps its part of each table in its own memory, twice over while a new version comes in.
  # Under a memory limit that is too low for that, it stays on the old version and says so.
  resources:
    requests: { cpu: "1", memory: 2Gi }
  # Disk for a pod's copies: three times its part of each table. The pod requests this much
  # ephemeral-storage, unless `resources` names an amount.
  cacheSize: 20Gi
  # How long a pod may take to fetch and verify its tables. Ten minutes after that, Kubernetes reports
  # the rollout as stalled, and the pod goes on.
  startupSeconds: 1800
  autoscaling:
    enabled: false
    maxReplicas: 10
    cpuPercent: 70
  nodeSelector: {}
  tolerations: []
  # Variables for these pods alone, over those of `env`.
  env: {}

gateway:
  replicas: 2
  resources:
    requests: { cpu: 500m, memory: 256Mi }
  # On top of the servers' time.
  startupSeconds: 60
  autoscaling:
    enabled: false
    maxReplicas: 10
    cpuPercent: 70
  nodeSelector: {}
  tolerations: []
  env: {}

# Variables for servers, shards and the gateway, such as UNASKED_RATE_LIMIT: 600/minute. Those that
# concern clients, as that one does, are kept from the shards. A list is joined with commas, and a map
# becomes valueFrom.
env: {}
# Added to every pod, as Kubernetes writes them: for a file:// dataset, say, or the files of UNASKED_WEB.
volumes: []
volumeMounts: []
# Keep this above UNASKED_SHUTDOWN_DELAY and UNASKED_SHUTDOWN_TIMEOUT together, which are 5s and 20s.
terminationGracePeriodSeconds: 30

service:
  type: ClusterIP
  port: 80
  annotations: {}
  # By default a LoadBalancer has Local, under which the pods see their clients' addresses.
  externalTrafficPolicy: ""

ingress:
  # It needs a host, and trustedProxies or `limitBy: token`.
  enabled: false
  host: ""
  className: ""
  # A Secret with the host's certificate.
  tlsSecret: ""
  # The largest request, for ingress-nginx. docs/deploying.md says what each dataset needs.
  maxBodySize: 8m
  annotations: {}

refresh:
  enabled: false
  schedule: "17 3 * * *"
  # The job runs `unasked sync` and then `unasked publish`, in /data, a volume that is kept between runs.
  sync:
    # Where to publish. By default it is the entry of `datasets` that is named passwords.
    dataset: ""
    # A mirror of Pwned Passwords, in place of the service itself.
    from: ""
    # A version that loses more than this percentage of the records is not published.
    maxShrink: 1
    # Words to ban. If this is empty, those of the run before stay banned.
    banned: []
    # More flags, such as [--min-count=2, --valid-for=7d].
    flags: []
  # For any other data: a script that bash runs in place of the above. It should build or update a
  # dataset with --max-shrink, and publish it.
  script: ""
  # A Secret with the AWS_* variables that may write. By default it is storageSecret.
  storageSecret: ""
  # A Secret with the entry `key`, which becomes --sign-key.
  signKeySecret: ""
  # By default 150Gi, which suits all of Pwned Passwords, or 100Gi with a script.
  volumeSize: ""
  resources:
    requests: { cpu: "2", memory: 4Gi }
  nodeSelector: {}
  tolerations: []
  # The job's variables, such as HTTPS_PROXY. It gets none from the `env` above.
  env: {}

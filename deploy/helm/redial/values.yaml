image:
  repository: ghcr.io/redial-webhooks/redial
  # The default is the chart's own release. For the chart in a checkout, name an image that you built.
  tag: ""
  # Names of Secrets.
  pullSecrets: []

# With 0 the migration job is left out too, so that all nodes can be stopped before it runs.
replicas: 2

# Where customers' browsers reach the portal, such as https://webhooks.example.com.
# Portal links and links in email need it.
publicURL: ""

# The chart makes no Secret. It mounts yours as files, and sets each NAME_FILE.
# An entry of `secrets` is read from `existingSecret`, under its own name, unless it says otherwise:
#   REDIAL_SMTP_URL: {}
#   REDIAL_DATABASE_URL: {name: postgres-app, key: uri}
# The others are REDIAL_EGRESS_PROXY and REDIAL_OIDC_CLIENT_SECRET. A node reads them as it starts.
existingSecret: redial
secrets:
  REDIAL_DATABASE_URL: {}
  REDIAL_ADMIN_KEY: {}
  REDIAL_ENCRYPTION_KEY: {}

# Redial's settings that are not secret, as in docs/operators/configuration.md.
settings:
  REDIAL_LOG_FORMAT: json

# The nodes' other variables, such as OTEL_*. Each is a value, or what Kubernetes takes as valueFrom:
#   OTEL_EXPORTER_OTLP_HEADERS: {secretKeyRef: {name: tracing, key: headers}}
env:
  # Keep this under the limit on memory below.
  GOMEMLIMIT: 900MiB

resources:
  requests: {cpu: 250m, memory: 256Mi}
  limits: {memory: 1Gi}

# Exposes /portal on the host of publicURL, and nothing else.
ingress:
  enabled: false
  className: ""
  # The Secret with the host's certificate. Without it, TLS is left to the controller.
  tlsSecret: ""
  annotations: {}

# For the Prometheus operator. Without it, the pods have prometheus.io annotations.
serviceMonitor:
  enabled: false
  labels: {}

# The rest go, as Kubernetes takes them, to the nodes and to the migration job.
# The volumes are for files that settings name, such as a logo or the database's authority.
volumes: []
volumeMounts: []
serviceAccountName: ""
podLabels: {}
podAnnotations: {}
nodeSelector: {}
tolerations: []
affinity: {}

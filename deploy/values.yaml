# The settings of the Helm chart. docs/kubernetes.md has examples.

image:
  # No image is published. Build the Dockerfile, and push it to a registry of yours.
  repository: statehive
  tag: "" # By default the chart's appVersion.
  pullPolicy: IfNotPresent
  pullSecrets: [] # Names of Secrets.

# With no postgres.secret, the chart runs one server, which keeps its store on this volume.
volume:
  size: 10Gi
  storageClass: "" # By default the cluster's own default.

# With one, it runs a cluster.
postgres:
  secret: "" # A Secret that holds a postgresql:// URL.
  key: url
  caSecret: "" # A Secret with the ca.crt that signed the database's certificate.
  nodes: 3

# A Secret whose key `tokens` is a file for --tokens. Without one, the server makes an admin token.
tokensSecret: ""

# A Secret with tls.crt and tls.key. A cluster and serviceMonitor.tokenSecret also need its ca.crt.
tlsSecret: ""

# A ConfigMap of definition files, which are put at each start.
definitionsConfigMap: ""

http:
  enabled: false # Also serves the API as JSON, on port 8080.
  hosts: [] # Names by which it is reached, besides those of the Service.

# Other flags of the server, without their dashes.
flags:
  threads: 2 # The server would otherwise start one for each core of the machine.

# The server keeps within nine tenths of the memory limit.
resources:
  requests:
    cpu: "1"
  limits:
    memory: 2Gi

# How long a server may take to load its store before it is restarted.
startupSeconds: 600

service:
  type: ClusterIP
  annotations: {}

# The first two need the Prometheus Operator. `labels` are for whatever selects each object.
serviceMonitor:
  enabled: false
  labels: {}
  interval: 15s
  # A Secret whose key `token` is one of those in tokensSecret. /metrics then asks for a token.
  tokenSecret: ""
alerts:
  enabled: false
  labels: {}
dashboard:
  enabled: false
  labels:
    grafana_dashboard: "1"

env: [] # More variables, as in a container's `env`.
podAnnotations: {}
podLabels: {}
# Where the platform chooses the user and the group, set those three to null.
podSecurityContext:
  runAsUser: 10001
  runAsGroup: 10001
  fsGroup: 10001
  fsGroupChangePolicy: OnRootMismatch
  runAsNonRoot: true
  seccompProfile:
    type: RuntimeDefault
nodeSelector: {}
tolerations: []
affinity: {}
priorityClassName: ""

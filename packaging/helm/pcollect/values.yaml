# docs/kubernetes.md explains these.

image:
  repository: pcollect # where you pushed what packaging/Containerfile builds
  tag: "" # the chart's appVersion
  pullPolicy: IfNotPresent
imagePullSecrets: []

# INI files, which are read in the order of their names, after the chart's own 00-chart.ini.
# Set one to null to remove it. Pods reload a change, and keep their totals.
config:
  containers.ini: |
    [group containers]
    target = containers
    optional = yes
    events = cpu-clock, context-switches, page-faults, cycles, instructions
  system.ini: |
    [group system]
    target = system
    optional = yes
    events = context-switches, cpu-migrations, page-faults, major-faults, cycles, instructions

listen:
  address: 0.0.0.0 # "[::]" where pods have IPv6
  port: 19464
  tlsSecret: "" # a Secret with tls.crt and tls.key
  tokenSecret: "" # a Secret with the key "token"

scrape:
  annotations: true # prometheus.io/scrape, port and scheme
  podMonitor: # for the Prometheus Operator
    enabled: false
    labels: {}
    interval: 15s
    tlsConfig: {}

push:
  otlpUrl: ""
  remoteWriteUrl: ""
  tokenSecret: "" # a Secret with the key "token"

# Serves /debug/pprof/profile. It needs listen.tokenSecret, and adds privileges.
profiles:
  enabled: false
  frequency: 19

# PERFMON opens events, and IPC_LOCK gives rings their full size. SYS_ADMIN is for kernels that
# demand it, as Debian's and Ubuntu's do; on others pcollect gives it up as it starts.
capabilities: [PERFMON, IPC_LOCK, SYS_ADMIN]
hostPID: false # for `per` of processes, threads or names; profiles turn it on
hostNetwork: false
securityContext: {} # laid over the container's

resources:
  requests:
    cpu: 10m
    memory: 64Mi
tolerations:
  - operator: Exists
nodeSelector:
  kubernetes.io/os: linux
affinity: {}
priorityClassName: ""
podLabels: {}
podAnnotations: {}
extraEnv: []
extraVolumes: []
extraVolumeMounts: []

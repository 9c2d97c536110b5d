# docs/deployment.md says how to build the images and make the secrets.

image:
  # The images are REPOSITORY:TAG-receiver, REPOSITORY:TAG-worker and REPOSITORY:TAG-worker-cuda.
  # None is published, so this default works only where you have loaded them onto the nodes.
  repository: localhost/riskline
  tag: ""  # by default, the chart's appVersion
  pullPolicy: IfNotPresent
  pullSecrets: []  # names

github:
  url: https://github.com
  existingSecret: riskline-github  # with the keys app_id, private_key and webhook_secret
database:
  existingSecret: riskline-services
  key: database_url  # postgresql://…
redis:
  existingSecret: riskline-services
  key: broker_url  # redis://… or rediss://…
dashboard:
  existingSecret: ""  # the dashboard is closed until this names one
  key: password

# For every container: other settings, or the certificates of a private authority.
extraEnv: []
extraVolumes: []
extraVolumeMounts: []

# For every pod.
serviceAccountName: ""  # an existing one; no pod gets its token
podAnnotations: {}
podLabels: {}
podSecurityContext:
  runAsNonRoot: true
  runAsUser: 10001
  runAsGroup: 10001
  fsGroup: 10001
  fsGroupChangePolicy: OnRootMismatch
  seccompProfile: {type: RuntimeDefault}
securityContext:
  allowPrivilegeEscalation: false
  readOnlyRootFilesystem: true
  capabilities: {drop: [ALL]}

receiver:
  replicas: 2
  resources:
    requests: {cpu: 100m, memory: 192Mi}
    limits: {memory: 512Mi}
  nodeSelector: {}
  tolerations: []
  affinity: {}

# The migration hook runs with these too.
scheduler:
  resources:
    requests: {cpu: 50m, memory: 192Mi}
    limits: {memory: 512Mi}
  nodeSelector: {}
  tolerations: []
  affinity: {}

# Each pod has a fast and a slow worker. They share its cache: the slow one indexes for the fast.
worker:
  replicas: 1
  terminationGracePeriodSeconds: 120  # a job that needs longer is taken up by another worker
  fast:
    concurrency: 1  # processes, each with its own models
    threads: 2  # for each process
    resources:
      requests: {cpu: "1", memory: 1536Mi}
      limits: {memory: 4Gi}
  slow:
    concurrency: 1
    threads: 1
    resources:
      requests: {cpu: 250m, memory: 1Gi}
      limits: {memory: 4Gi}
  cache:
    persistent: true  # false: an emptyDir, so that each new pod clones and indexes again
    sizeGi: 25  # Riskline's own quota is set to four fifths of this
    storageClassName: ""
  gpu:
    enabled: false  # true: the CUDA image, and a GPU for the fast worker
    count: 1
    runtimeClassName: ""
    nodeSelector:
      nvidia.com/gpu.present: "true"  # the GPU Operator's label; null removes it
    tolerations:
      - {key: nvidia.com/gpu, operator: Exists, effect: NoSchedule}
  autoscaling:
    enabled: false  # needs KEDA, and a Prometheus that scrapes the scheduler
    prometheusUrl: ""
    minReplicas: 1
    maxReplicas: 4
    jobsPerReplica: 5  # waiting on the fast queue
  nodeSelector: {}
  tolerations: []
  affinity: {}

podDisruptionBudget:  # one for the receivers and one for the workers
  enabled: true
  maxUnavailable: 1

ingress:
  enabled: false
  className: ""
  annotations: {}
  host: ""
  tlsSecret: ""
  dashboard: false  # false: only /webhook is exposed

serviceMonitor:
  enabled: false  # needs the Prometheus Operator
  interval: 30s
  labels: {}

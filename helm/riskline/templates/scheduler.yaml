{{- $it := dict "root" . "component" "scheduler" "target" "receiver" "placement" .Values.scheduler "resources" .Values.scheduler.resources -}}
apiVersion: apps/v1
kind: Deployment
metadata: {{- include "riskline.metadata" $it | nindent 2 }}
spec:
  replicas: 1  # two at once, as in a rollout, do no harm
  selector:
    matchLabels: {{- include "riskline.selector" $it | nindent 6 }}
  template:
    {{- include "riskline.pod" $it | nindent 4 }}
      containers:
        - name: scheduler
          args: [scheduler, --host, 0.0.0.0, --port, "8000"]
          {{- include "riskline.container" $it | nindent 10 }}
          {{- include "riskline.probes" (dict "name" "http" "number" 8000) | nindent 10 }}
---
apiVersion: v1
kind: Service
metadata: {{- include "riskline.metadata" $it | nindent 2 }}
spec:
  clusterIP: None
  selector: {{- include "riskline.selector" $it | nindent 4 }}
  ports:
    - {name: http, port: 8000, targetPort: http}

{{- $it := dict "root" . "component" "receiver" "target" "receiver" "placement" .Values.receiver "resources" .Values.receiver.resources -}}
apiVersion: apps/v1
kind: Deployment
metadata: {{- include "riskline.metadata" $it | nindent 2 }}
spec:
  replicas: {{ .Values.receiver.replicas }}
  strategy:
    rollingUpdate: {maxUnavailable: 0}  # GitHub does not retry a delivery by itself
  selector:
    matchLabels: {{- include "riskline.selector" $it | nindent 6 }}
  template:
    {{- include "riskline.pod" $it | nindent 4 }}
      topologySpreadConstraints:
        - maxSkew: 1
          topologyKey: kubernetes.io/hostname
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels: {{- include "riskline.selector" $it | nindent 14 }}
      containers:
        - name: receiver
          args: [serve, --host, 0.0.0.0, --port, "8000", --no-scheduler]
          {{- include "riskline.container" $it | nindent 10 }}
            {{- if .Values.dashboard.existingSecret }}
            - name: RISKLINE_DASHBOARD_PASSWORD
              valueFrom: {{- include "riskline.secret" .Values.dashboard | nindent 16 }}
            {{- end }}
          {{- include "riskline.probes" (dict "name" "http" "number" 8000) | nindent 10 }}
          lifecycle:
            preStop:
              exec: {command: [sleep, "5"]}  # until the ingress has stopped sending here
---
apiVersion: v1
kind: Service
metadata: {{- include "riskline.metadata" $it | nindent 2 }}
spec:
  selector: {{- include "riskline.selector" $it | nindent 4 }}
  ports:
    - {name: http, port: 8000, targetPort: http}

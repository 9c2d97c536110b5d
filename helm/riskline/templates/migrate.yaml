{{- $it := dict "root" . "component" "migrate" "target" "receiver" "placement" .Values.scheduler "resources" .Values.scheduler.resources -}}
apiVersion: batch/v1
kind: Job
metadata:
  {{- include "riskline.metadata" $it | nindent 2 }}
  annotations:
    helm.sh/hook: pre-install,pre-upgrade
    helm.sh/hook-delete-policy: before-hook-creation,hook-succeeded
spec:
  backoffLimit: 3
  template:
    {{- include "riskline.pod" $it | nindent 4 }}
      restartPolicy: Never
      containers:
        - name: migrate
          args: [migrate]
          {{- include "riskline.container" $it | nindent 10 }}

{{- if .Values.podDisruptionBudget.enabled }}
{{- range list "receiver" "worker" }}
{{- $it := dict "root" $ "component" . }}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata: {{- include "riskline.metadata" $it | nindent 2 }}
spec:
  maxUnavailable: {{ $.Values.podDisruptionBudget.maxUnavailable }}
  selector:
    matchLabels: {{- include "riskline.selector" $it | nindent 6 }}
{{- end }}
{{- end }}

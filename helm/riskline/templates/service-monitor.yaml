{{- with .Values.serviceMonitor }}
{{- if .enabled }}
{{- $metadata := include "riskline.metadata" (dict "root" $ "component" "metrics") | fromYaml }}
apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
metadata: {{- merge $metadata (pick . "labels") | toYaml | nindent 2 }}
spec:
  selector:
    matchLabels: {{- include "riskline.release" $ | nindent 6 }}
  endpoints:
    {{- range list "http" "fast" "slow" }}
    - {port: {{ . }}, path: /metrics, interval: {{ $.Values.serviceMonitor.interval }}}
    {{- end }}
{{- end }}
{{- end }}

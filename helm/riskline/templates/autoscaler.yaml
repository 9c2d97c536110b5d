{{- with .Values.worker.autoscaling }}
{{- if .enabled }}
{{- $name := include "riskline.name" $ }}
apiVersion: keda.sh/v1alpha1
kind: ScaledObject
metadata: {{- include "riskline.metadata" (dict "root" $ "component" "worker") | nindent 2 }}
spec:
  scaleTargetRef: {apiVersion: apps/v1, kind: StatefulSet, name: {{ $name }}-worker}
  minReplicaCount: {{ .minReplicas }}
  maxReplicaCount: {{ .maxReplicas }}
  advanced:
    horizontalPodAutoscalerConfig:
      behavior:
        scaleDown: {stabilizationWindowSeconds: 1800}  # a pod takes its warm cache with it
  triggers:
    - type: prometheus
      metadata:
        serverAddress: {{ required "worker.autoscaling.prometheusUrl is needed to autoscale" .prometheusUrl | quote }}
        query: max(riskline_queue_depth{queue="fast",namespace="{{ $.Release.Namespace }}",service="{{ $name }}-scheduler"})
        threshold: "{{ .jobsPerReplica }}"
{{- end }}
{{- end }}

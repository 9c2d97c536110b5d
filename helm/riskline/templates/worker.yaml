{{- $worker := .Values.worker -}}
{{- $gpu := $worker.gpu -}}
{{- $ports := dict "fast" 8001 "slow" 8002 -}}
{{- $placement := deepCopy $worker -}}
{{- if $gpu.enabled -}}
{{- $_ := set $placement "nodeSelector" (merge $placement.nodeSelector (default dict $gpu.nodeSelector)) -}}
{{- $_ := set $placement "tolerations" (concat $worker.tolerations $gpu.tolerations) -}}
{{- end -}}
{{- $it := dict "root" . "component" "worker" "target" ($gpu.enabled | ternary "worker-cuda" "worker") "placement" $placement -}}
apiVersion: apps/v1
kind: StatefulSet
metadata: {{- include "riskline.metadata" $it | nindent 2 }}
spec:
  serviceName: {{ include "riskline.name" . }}-worker
  podManagementPolicy: Parallel
  {{- if not $worker.autoscaling.enabled }}
  replicas: {{ $worker.replicas }}
  {{- end }}
  selector:
    matchLabels: {{- include "riskline.selector" $it | nindent 6 }}
  template:
    {{- include "riskline.pod" $it | nindent 4 }}
        {{- if not $worker.cache.persistent }}
        - {name: cache, emptyDir: {sizeLimit: {{ int $worker.cache.sizeGi }}Gi}}
        {{- end }}
      terminationGracePeriodSeconds: {{ $worker.terminationGracePeriodSeconds }}
      {{- if and $gpu.enabled $gpu.runtimeClassName }}
      runtimeClassName: {{ quote $gpu.runtimeClassName }}
      {{- end }}
      containers:
        {{- range $queue, $port := $ports }}
        {{- $own := get $worker $queue }}
        {{- $cuda := and $gpu.enabled (eq $queue "fast") }}
        {{- $resources := deepCopy (default dict $own.resources) }}
        {{- if $cuda }}
        {{- $_ := merge $resources (dict "limits" (dict "nvidia.com/gpu" $gpu.count)) }}
        {{- end }}
        - name: {{ $queue }}
          args: [worker, --queue, {{ $queue }}, --concurrency, "{{ $own.concurrency }}", --host, 0.0.0.0, --port, "{{ $port }}"]
          {{- include "riskline.container" (set $it "resources" $resources) | nindent 10 }}
            - {name: RISKLINE_DEVICE, value: {{ $cuda | ternary "cuda" "cpu" }}}
            - {name: RISKLINE_CACHE_QUOTA_GB, value: "{{ mulf $worker.cache.sizeGi 0.8 }}"}
            - {name: OMP_NUM_THREADS, value: "{{ $own.threads }}"}  # or torch takes the node's count
          {{- include "riskline.probes" (dict "name" $queue "number" $port) | nindent 10 }}
        {{- end }}
  {{- if $worker.cache.persistent }}
  # These hold private code, and a pod that is gone could not delete an uninstalled repository.
  persistentVolumeClaimRetentionPolicy: {whenDeleted: Delete, whenScaled: Delete}
  volumeClaimTemplates:
    - metadata: {name: cache}
      spec:
        accessModes: [ReadWriteOnce]
        {{- with $worker.cache.storageClassName }}
        storageClassName: {{ quote . }}
        {{- end }}
        resources:
          requests: {storage: {{ int $worker.cache.sizeGi }}Gi}
  {{- end }}
---
apiVersion: v1
kind: Service
metadata: {{- include "riskline.metadata" $it | nindent 2 }}
spec:
  clusterIP: None
  selector: {{- include "riskline.selector" $it | nindent 4 }}
  ports:
    {{- range $queue, $port := $ports }}
    - {name: {{ $queue }}, port: {{ $port }}, targetPort: {{ $queue }}}
    {{- end }}

{{/* Short enough for a StatefulSet's pods, whose revision label adds 11 characters. */}}
{{- define "riskline.name" -}}
{{- $name := contains .Chart.Name .Release.Name | ternary .Release.Name (printf "%s-%s" .Release.Name .Chart.Name) -}}
{{- $name | trunc 42 | trimSuffix "-" -}}
{{- end }}

{{- define "riskline.release" -}}
app.kubernetes.io/name: {{ .Chart.Name }}
app.kubernetes.io/instance: {{ .Release.Name | quote }}
{{- end }}

{{/* From here on, each takes a dict of `root` and `component`, and what else it says. */}}
{{- define "riskline.selector" -}}
{{ include "riskline.release" .root }}
app.kubernetes.io/component: {{ .component }}
{{- end }}

{{- define "riskline.metadata" -}}
name: {{ include "riskline.name" .root }}-{{ .component }}
namespace: {{ .root.Release.Namespace | quote }}
labels:
  {{- include "riskline.selector" . | nindent 2 }}
  app.kubernetes.io/version: {{ .root.Chart.AppVersion | quote }}
  app.kubernetes.io/managed-by: {{ .root.Release.Service }}
{{- end }}

{{/* A pod template, up to its list of volumes. `placement` has the selectors. */}}
{{- define "riskline.pod" -}}
{{- $values := .root.Values -}}
metadata:
  labels:
    {{- merge (include "riskline.selector" . | fromYaml) $values.podLabels | toYaml | nindent 4 }}
  annotations: {{- toYaml $values.podAnnotations | nindent 4 }}
spec:
  automountServiceAccountToken: false
  enableServiceLinks: false  # their variables would start with RISKLINE_ too
  {{- with $values.serviceAccountName }}
  serviceAccountName: {{ quote . }}
  {{- end }}
  {{- with $values.image.pullSecrets }}
  imagePullSecrets:
    {{- range . }}
    - name: {{ quote . }}
    {{- end }}
  {{- end }}
  securityContext: {{- toYaml $values.podSecurityContext | nindent 4 }}
  {{- pick .placement "nodeSelector" "tolerations" "affinity" | toYaml | nindent 2 }}
  volumes:
    - {name: tmp, emptyDir: {}}
    {{- if ne .component "migrate" }}
    - name: github
      secret: {secretName: {{ quote $values.github.existingSecret }}, defaultMode: 288}  # 0440
    {{- end }}
    {{- with $values.extraVolumes }}
    {{- toYaml . | nindent 4 }}
    {{- end }}
{{- end }}

{{/* A container, up to its list of variables. Takes `target`, the image's, and `resources`. */}}
{{- define "riskline.container" -}}
{{- $values := .root.Values -}}
image: "{{ $values.image.repository }}:{{ $values.image.tag | default .root.Chart.AppVersion }}-{{ .target }}"
imagePullPolicy: {{ $values.image.pullPolicy }}
securityContext: {{- toYaml $values.securityContext | nindent 2 }}
resources: {{- toYaml .resources | nindent 2 }}
terminationMessagePolicy: FallbackToLogsOnError
volumeMounts:
  - {name: tmp, mountPath: /tmp}
  {{- if ne .component "migrate" }}
  - {name: github, mountPath: /etc/riskline/github, readOnly: true}
  {{- end }}
  {{- if eq .component "worker" }}
  - {name: cache, mountPath: /var/lib/riskline}
  {{- end }}
  {{- with $values.extraVolumeMounts }}
  {{- toYaml . | nindent 2 }}
  {{- end }}
env:
  - name: RISKLINE_DATABASE_URL
    valueFrom: {{- include "riskline.secret" $values.database | nindent 6 }}
  {{- if ne .component "migrate" }}
  - name: RISKLINE_BROKER_URL
    valueFrom: {{- include "riskline.secret" $values.redis | nindent 6 }}
  - name: RISKLINE_APP_ID
    valueFrom: {{- include "riskline.secret" (merge (dict "key" "app_id") $values.github) | nindent 6 }}
  - {name: RISKLINE_PRIVATE_KEY_FILE, value: /etc/riskline/github/private_key}
  - {name: RISKLINE_WEBHOOK_SECRET_FILE, value: /etc/riskline/github/webhook_secret}
  - {name: RISKLINE_GITHUB_URL, value: {{ quote $values.github.url }}}
  {{- end }}
  {{- with $values.extraEnv }}
  {{- toYaml . | nindent 2 }}
  {{- end }}
{{- end }}

{{/* Takes a section of the values. */}}
{{- define "riskline.secret" -}}
secretKeyRef: {name: {{ quote .existingSecret }}, key: {{ quote .key }}}
{{- end }}

{{/* Takes a port's `name` and `number`. A start may wait for a migration, and check the models. */}}
{{- define "riskline.probes" -}}
ports:
  - {name: {{ .name }}, containerPort: {{ .number }}}
startupProbe:
  httpGet: {path: /healthz, port: {{ .name }}}
  periodSeconds: 2
  failureThreshold: 150
livenessProbe:
  httpGet: {path: /healthz, port: {{ .name }}}
  timeoutSeconds: 5
readinessProbe:
  httpGet: {path: /readyz, port: {{ .name }}}
  timeoutSeconds: 8
{{- end }}

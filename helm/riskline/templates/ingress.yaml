{{- with .Values.ingress }}
{{- if .enabled }}
{{- $paths := dict "/webhook" "Exact" }}
{{- if .dashboard }}
{{- $_ := merge $paths (dict "/" "Exact" "/dashboard" "Prefix" "/static" "Prefix") }}
{{- end }}
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata:
  {{- include "riskline.metadata" (dict "root" $ "component" "receiver") | nindent 2 }}
  annotations: {{- toYaml .annotations | nindent 4 }}
spec:
  {{- with .className }}
  ingressClassName: {{ quote . }}
  {{- end }}
  {{- if .tlsSecret }}
  tls:
    - {hosts: [{{ quote .host }}], secretName: {{ quote .tlsSecret }}}
  {{- end }}
  rules:
    - host: {{ required "ingress.host is needed for an ingress" .host | quote }}
      http:
        paths:
          {{- range $path, $type := $paths }}
          - path: {{ $path }}
            pathType: {{ $type }}
            backend:
              service: {name: {{ include "riskline.name" $ }}-receiver, port: {name: http}}
          {{- end }}
{{- end }}
{{- end }}

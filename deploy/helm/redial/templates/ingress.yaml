{{- if .Values.ingress.enabled }}
{{- $url := urlParse .Values.publicURL }}
{{- if or (not $url.hostname) (trimSuffix "/" $url.path) }}
  {{- fail "the ingress needs a publicURL with a host and no path, such as https://webhooks.example.com" }}
{{- end }}
{{- $host := lower $url.hostname | quote -}}
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata:
  name: {{ include "redial.name" . }}
  annotations:
    {{- toYaml .Values.ingress.annotations | nindent 4 }}
spec:
  {{- with .Values.ingress.className }}
  ingressClassName: {{ quote . }}
  {{- end }}
  {{- with .Values.ingress.tlsSecret }}
  tls:
    - hosts: [{{ $host }}]
      secretName: {{ quote . }}
  {{- end }}
  rules:
    - host: {{ $host }}
      http:
        paths:
          - path: /portal
            pathType: Prefix
            backend:
              service:
                name: {{ include "redial.name" . }}
                port: {name: api}
{{- end }}

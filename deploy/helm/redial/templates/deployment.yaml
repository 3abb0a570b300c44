{{- range $variable, $_ := .Values.env }}
  {{- if hasPrefix "REDIAL_" $variable }}
    {{- fail (print "env has " $variable "; Redial's own variables go in settings, secrets or publicURL") }}
  {{- end }}
{{- end }}
{{- $variables := merge (dict "REDIAL_LISTEN" ":8080" "REDIAL_METRICS_LISTEN" ":9464") .Values.settings .Values.env }}
{{- with .Values.publicURL }}
  {{- $_ := set $variables "REDIAL_PUBLIC_URL" . }}
{{- end }}
{{- $scheme := empty .Values.settings.REDIAL_TLS_CERT | ternary "HTTP" "HTTPS" }}
{{- /* Scraped in both ways, a node's work would count twice. */}}
{{- $scrape := .Values.serviceMonitor.enabled | ternary dict (dict "prometheus.io/scrape" "true" "prometheus.io/port" "9464") -}}
apiVersion: apps/v1
kind: Deployment
metadata:
  name: {{ include "redial.name" . }}
  labels:
    {{- include "redial.selector" . | nindent 4 }}
spec:
  replicas: {{ .Values.replicas }}
  strategy:
    rollingUpdate:
      maxUnavailable: 0
  selector:
    matchLabels:
      {{- include "redial.selector" . | nindent 6 }}
  template:
    metadata:
      labels:
        {{- merge (include "redial.selector" . | fromYaml) .Values.podLabels | toYaml | nindent 8 }}
      annotations:
        {{- merge dict .Values.podAnnotations $scrape | toYaml | nindent 8 }}
    spec:
      # A stopping node waits up to 130 s for the attempts in flight.
      terminationGracePeriodSeconds: 145
      topologySpreadConstraints:
        - maxSkew: 1
          topologyKey: kubernetes.io/hostname
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels:
              {{- include "redial.selector" . | nindent 14 }}
      {{- include "redial.pod" (dict "Values" .Values "Chart" .Chart "command" "serve" "secrets" .Values.secrets "variables" $variables) | nindent 6 }}
          ports:
            - name: api
              containerPort: 8080
            - name: metrics
              containerPort: 9464
          # A node answers only once it has migrated the database, and a restart begins a
          # long migration anew. So this allows a day. A node that cannot start exits by itself.
          startupProbe:
            httpGet: {path: /healthz, port: api, scheme: {{ $scheme }}}
            periodSeconds: 2
            failureThreshold: 43200
          livenessProbe:
            httpGet: {path: /healthz, port: api, scheme: {{ $scheme }}}
            timeoutSeconds: 5
          readinessProbe:
            httpGet: {path: /readyz, port: api, scheme: {{ $scheme }}}
            periodSeconds: 5
            timeoutSeconds: 3
          lifecycle:
            # Calls keep coming until every proxy has heard that the pod is leaving.
            preStop:
              sleep: {seconds: 5}

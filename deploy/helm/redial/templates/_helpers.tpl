{{/* The name of the release's objects. It leaves room for "-migrate". */}}
{{- define "redial.name" -}}
{{ contains "redial" .Release.Name | ternary .Release.Name (print .Release.Name "-redial") | trunc 55 | trimSuffix "-" }}
{{- end }}

{{/* What selects the nodes. Never change it: Kubernetes refuses to change a Deployment's selector. */}}
{{- define "redial.selector" -}}
app.kubernetes.io/name: {{ include "redial.name" . }}
{{- end }}

{{/*
The fields that the nodes' pods and the migration's share, ending within the container.
It takes the chart's Values and Chart, the command, and the secrets and plain variables to give it.
*/}}
{{- define "redial.pod" -}}
{{- $names := list }}
{{- range .secrets }}
  {{- $names = append $names (.name | default $.Values.existingSecret) | uniq }}
{{- end -}}
automountServiceAccountToken: false
# The Service's own variables would begin with REDIAL_ too.
enableServiceLinks: false
securityContext:
  runAsNonRoot: true
  seccompProfile:
    type: RuntimeDefault
{{- range $field, $value := pick .Values "serviceAccountName" "nodeSelector" "tolerations" "affinity" }}
{{- if $value }}
{{ dict $field $value | toYaml }}
{{- end }}
{{- end }}
{{- with .Values.image.pullSecrets }}
imagePullSecrets:
  {{- range . }}
  - name: {{ quote . }}
  {{- end }}
{{- end }}
volumes:
  {{- range $i, $name := $names }}
  - name: secret-{{ $i }}
    secret: {secretName: {{ quote $name }}}
  {{- end }}
  {{- with .Values.volumes }}
  {{- toYaml . | nindent 2 }}
  {{- end }}
containers:
  - name: redial
    image: {{ print .Values.image.repository ":" (.Values.image.tag | default .Chart.AppVersion) | quote }}
    args: [{{ .command }}]
    env:
      {{- range $variable, $secret := .secrets }}
      - name: {{ $variable }}_FILE
        value: /run/secrets/{{ $secret.name | default $.Values.existingSecret }}/{{ $secret.key | default $variable }}
      {{- end }}
      {{- range $variable, $value := .variables }}
      - name: {{ $variable }}
        {{- if kindIs "map" $value }}
        valueFrom: {{ toJson $value }}
        {{- else }}
        {{- /* As JSON, a large number gets no exponent. */}}
        value: {{ kindIs "string" $value | ternary $value (toJson $value) | quote }}
        {{- end }}
      {{- end }}
    volumeMounts:
      {{- range $i, $name := $names }}
      - {name: secret-{{ $i }}, mountPath: /run/secrets/{{ $name }}, readOnly: true}
      {{- end }}
      {{- with .Values.volumeMounts }}
      {{- toYaml . | nindent 6 }}
      {{- end }}
    resources:
      {{- toYaml .Values.resources | nindent 6 }}
    securityContext:
      allowPrivilegeEscalation: false
      readOnlyRootFilesystem: true
      capabilities:
        drop: [ALL]
    terminationMessagePolicy: FallbackToLogsOnError
{{- end }}

{{- if .Values.replicas }}
{{- $name := print (include "redial.name" .) "-migrate" }}
{{- $variables := merge (pick .Values.settings "REDIAL_LOG_FORMAT" "REDIAL_LOG_LEVEL") .Values.env -}}
# If the migration needs all nodes stopped and one runs, this job fails and changes nothing,
# so Helm leaves the nodes as they are. Then upgrade with replicas=0 first.
apiVersion: batch/v1
kind: Job
metadata:
  name: {{ $name }}
  annotations:
    helm.sh/hook: pre-install,pre-upgrade
    helm.sh/hook-delete-policy: before-hook-creation,hook-succeeded
    helm.sh/hook-output-log-policy: hook-failed
spec:
  backoffLimit: 0
  template:
    metadata:
      # Not the nodes' label, by which the Service and the disruption budget would take this for a node.
      labels:
        {{- merge (dict "app.kubernetes.io/name" $name) .Values.podLabels | toYaml | nindent 8 }}
      annotations:
        {{- toYaml .Values.podAnnotations | nindent 8 }}
    spec:
      restartPolicy: Never
      {{- include "redial.pod" (dict "Values" .Values "Chart" .Chart "command" "migrate" "secrets" (pick .Values.secrets "REDIAL_DATABASE_URL") "variables" $variables) | nindent 6 }}
{{- end }}

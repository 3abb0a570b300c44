apiVersion: v1
kind: Service
metadata:
  name: {{ include "redial.name" . }}
  labels:
    {{- include "redial.selector" . | nindent 4 }}
spec:
  selector:
    {{- include "redial.selector" . | nindent 4 }}
  ports:
    - name: api
      port: 8080
      targetPort: api
    {{- if .Values.serviceMonitor.enabled }}
    - name: metrics
      port: 9464
      targetPort: metrics
    {{- end }}

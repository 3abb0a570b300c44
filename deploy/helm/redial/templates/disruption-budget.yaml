apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: {{ include "redial.name" . }}
spec:
  maxUnavailable: 1
  selector:
    matchLabels:
      {{- include "redial.selector" . | nindent 6 }}

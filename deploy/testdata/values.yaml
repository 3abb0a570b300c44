publicURL: https://webhooks.example.com
secrets:
  REDIAL_DATABASE_URL: {name: postgres-app, key: uri}
  REDIAL_SMTP_URL: {}
settings:
  REDIAL_MAIL_FROM: 'Acme "Hooks" <webhooks@example.com>'
  REDIAL_MAX_CONNECTIONS: 1000000
  REDIAL_PORTAL_NAME: "Acme: #1"
  REDIAL_SVIX_API: true
ingress: {enabled: true, className: public, tlsSecret: webhooks-tls}
serviceMonitor:
  enabled: true
  labels: {release: prometheus}
podLabels: {team: platform}
tolerations:
  - {key: spot, operator: Exists}

# Two Redial nodes, on a PostgreSQL that you provide. Build and push deploy/Dockerfile, put
# the image's name and your public URL below, and then:
#
#   { redial keys generate; echo "REDIAL_DATABASE_URL=postgres://..."; } > redial.env
#   kubectl create secret generic redial --from-env-file=redial.env
#   kubectl apply -f deploy/kubernetes.yaml
#
# Then move redial.env to where you keep secrets: the database's secrets cannot be read
# without its encryption key. A further secret in it, such as REDIAL_SMTP_URL, needs its own
# _FILE variable below.
#
# The sleep before a stop needs Kubernetes 1.30 or later.
#
# "make manifest" writes this file from the Helm chart. It leaves out the migration job, since
# a Job cannot be applied again with another image. The first new node migrates instead.
---
# Source: redial/templates/disruption-budget.yaml
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: redial
spec:
  maxUnavailable: 1
  selector:
    matchLabels:
      app.kubernetes.io/name: redial

---
# Source: redial/templates/service.yaml
apiVersion: v1
kind: Service
metadata:
  name: redial
  labels:
    app.kubernetes.io/name: redial
spec:
  selector:
    app.kubernetes.io/name: redial
  ports:
    - name: api
      port: 8080
      targetPort: api

---
# Source: redial/templates/deployment.yaml
apiVersion: apps/v1
kind: Deployment
metadata:
  name: redial
  labels:
    app.kubernetes.io/name: redial
spec:
  replicas: 2
  strategy:
    rollingUpdate:
      maxUnavailable: 0
  selector:
    matchLabels:
      app.kubernetes.io/name: redial
  template:
    metadata:
      labels:
        app.kubernetes.io/name: redial
      annotations:
        prometheus.io/port: "9464"
        prometheus.io/scrape: "true"
    spec:
      # A stopping node waits up to 130 s for the attempts in flight.
      terminationGracePeriodSeconds: 145
      topologySpreadConstraints:
        - maxSkew: 1
          topologyKey: kubernetes.io/hostname
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels:
              app.kubernetes.io/name: redial
      automountServiceAccountToken: false
      # The Service's own variables would begin with REDIAL_ too.
      enableServiceLinks: false
      securityContext:
        runAsNonRoot: true
        seccompProfile:
          type: RuntimeDefault
      volumes:
        - name: secret-0
          secret: {secretName: "redial"}
      containers:
        - name: redial
          image: "registry.example.com/redial:VERSION"
          args: [serve]
          env:
            - name: REDIAL_ADMIN_KEY_FILE
              value: /run/secrets/redial/REDIAL_ADMIN_KEY
            - name: REDIAL_DATABASE_URL_FILE
              value: /run/secrets/redial/REDIAL_DATABASE_URL
            - name: REDIAL_ENCRYPTION_KEY_FILE
              value: /run/secrets/redial/REDIAL_ENCRYPTION_KEY
            - name: GOMEMLIMIT
              value: "900MiB"
            - name: REDIAL_LISTEN
              value: ":8080"
            - name: REDIAL_LOG_FORMAT
              value: "json"
            - name: REDIAL_METRICS_LISTEN
              value: ":9464"
            - name: REDIAL_PUBLIC_URL
              value: "https://webhooks.example.com"
          volumeMounts:
            - {name: secret-0, mountPath: /run/secrets/redial, readOnly: true}
          resources:
            limits:
              memory: 1Gi
            requests:
              cpu: 250m
              memory: 256Mi
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities:
              drop: [ALL]
          terminationMessagePolicy: FallbackToLogsOnError
          ports:
            - name: api
              containerPort: 8080
            - name: metrics
              containerPort: 9464
          # A node answers only once it has migrated the database, and a restart begins a
          # long migration anew. So this allows a day. A node that cannot start exits by itself.
          startupProbe:
            httpGet: {path: /healthz, port: api, scheme: HTTP}
            periodSeconds: 2
            failureThreshold: 43200
          livenessProbe:
            httpGet: {path: /healthz, port: api, scheme: HTTP}
            timeoutSeconds: 5
          readinessProbe:
            httpGet: {path: /readyz, port: api, scheme: HTTP}
            periodSeconds: 5
            timeoutSeconds: 3
          lifecycle:
            # Calls keep coming until every proxy has heard that the pod is leaving.
            preStop:
              sleep: {seconds: 5}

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

# Redial and PostgreSQL on one machine. In this directory:
#
#   printf '%s\n' "POSTGRES_PASSWORD=$(openssl rand -hex 16)" "REDIAL_ADMIN_KEY=$(openssl rand -hex 24)" \
#     "REDIAL_ENCRYPTION_KEY=$(openssl rand -base64 32)" > .env
#   docker compose up -d
#
# Further REDIAL_* settings go in .env too. Back it up: the database's secrets cannot be
# read without the encryption key.
name: redial

services:
  redial:
    build:
      context: ..
      dockerfile: deploy/Dockerfile
    env_file: .env
    environment:
      REDIAL_DATABASE_URL: postgres://redial:${POSTGRES_PASSWORD:?set it in .env}@postgres/redial
      REDIAL_PUBLIC_URL: ${REDIAL_PUBLIC_URL:-http://localhost:8080}
      REDIAL_METRICS_LISTEN: ":9464"
    ports:
      - 127.0.0.1:8080:8080
      - 127.0.0.1:9464:9464
    depends_on:
      postgres:
        condition: service_healthy
    read_only: true
    restart: unless-stopped
    # A stopping node waits up to 130 s for the attempts in flight.
    stop_grace_period: 140s

  postgres:
    image: postgres:17
    # The job table turns over in seconds, and the default is a minute.
    command: [postgres, -c, autovacuum_naptime=10s]
    environment:
      POSTGRES_USER: redial
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?set it in .env}
    volumes:
      - data:/var/lib/postgresql/data
    healthcheck:
      # While it initializes, the image runs a server that has only a Unix socket.
      test: [CMD, pg_isready, --host=127.0.0.1, --username=redial]
      interval: 2s
      retries: 30
    shm_size: 256mb
    restart: unless-stopped

volumes:
  data:

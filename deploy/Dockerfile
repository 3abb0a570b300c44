# From the root of the repository: docker build -f deploy/Dockerfile -t redial .
FROM --platform=$BUILDPLATFORM golang:1.26 AS build
WORKDIR /src
COPY . .
ARG TARGETARCH
ARG VERSION=v0.0.0-dev
RUN --mount=type=cache,target=/go/pkg/mod --mount=type=cache,target=/root/.cache/go-build \
    GOARCH=$TARGETARCH make build VERSION=$VERSION

# The image has root certificates and no PostgreSQL, so it needs REDIAL_DATABASE_URL.
FROM gcr.io/distroless/static-debian12:nonroot
LABEL org.opencontainers.image.source=https://github.com/redial-webhooks/redial
COPY --from=build /src/bin/redial /usr/local/bin/redial
ENV REDIAL_LISTEN=:8080 REDIAL_LOG_FORMAT=json
EXPOSE 8080
USER 65532:65532
ENTRYPOINT ["redial"]
CMD ["serve"]

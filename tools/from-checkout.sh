#!/usr/bin/env bash
# Runs a command in which Go fetches Redial's modules by their Git URL, as a user does, but
# gets them from this checkout's HEAD. The workspace is off.
set -euo pipefail
origin=$(mktemp -d)
trap 'rm -rf "$origin"' EXIT
git init --quiet --bare --initial-branch main "$origin"
git -C "$origin" fetch --quiet --tags "$(git -C "$(dirname "$0")" rev-parse --show-toplevel)" HEAD:main

repository=github.com/redial-webhooks/redial
GOWORK=off GOPRIVATE=$repository \
  GIT_CONFIG_COUNT=1 GIT_CONFIG_KEY_0="url.file://$origin.insteadOf" GIT_CONFIG_VALUE_0="https://$repository" "$@"

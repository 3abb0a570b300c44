apiVersion: v2
name: redial
description: Sends your application's webhooks, from a PostgreSQL that you provide.
home: https://github.com/redial-webhooks/redial
# A release sets both versions from its tag.
version: 0.0.0
appVersion: unreleased
# For the sleep before a stop.
kubeVersion: ">=1.30.0-0"

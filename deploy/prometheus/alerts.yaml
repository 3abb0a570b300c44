# Alert rules for Redial. docs/operators/monitoring.md explains the metrics, and what to do.
# With several installations in one Prometheus, add your label to each sum and max.
groups:
  - name: redial
    rules:
      - alert: RedialDown
        expr: absent(redial_database_up)
        for: 2m
        labels:
          severity: critical
        annotations:
          summary: No Redial node is being scraped.
          description: Check that the nodes are running, and that REDIAL_METRICS_LISTEN is set.

      - alert: RedialDatabaseUnavailable
        expr: redial_database_up == 0
        for: 1m
        labels:
          severity: critical
        annotations:
          summary: A Redial node cannot read from PostgreSQL, or cannot write to it.
          description: Look for "not ready" in the log. Check that the address leads to the primary, and that its disk has room.

      - alert: RedialCallsFailing
        expr: |
          sum(rate(redial_api_calls_total{code=~"internal|unavailable"}[5m]))
            / sum(rate(redial_api_calls_total[5m])) > 0.05
        for: 5m
        labels:
          severity: critical
        annotations:
          summary: More than 5% of API calls fail through no fault of their callers.
          description: Look for "call failed" in the log.

      - alert: RedialStalled
        expr: |
          max(redial_deliveries_in_flight) > 0 and sum(rate(redial_attempts_total[5m])) == 0
        for: 5m
        labels:
          severity: critical
        annotations:
          summary: Deliveries hold slots, but no attempt is being recorded.
          description: Look for "job failed" in the log.

      - alert: RedialMostAttemptsFailing
        expr: |
          sum(rate(redial_attempts_total{status="failed", failure_reason!~"http_status|consumer|lease_expired"}[5m]))
            / sum(rate(redial_attempts_total[5m])) > 0.5
          and max(redial_webhooks{status="degraded"}) >= 5
        for: 10m
        labels:
          severity: critical
        annotations:
          summary: Most attempts get no answer, and many webhooks are degraded.
          description: Check your own DNS and egress. When they are mended, run redial recover and redial retry.

      - alert: RedialEgressProxyDown
        expr: rate(redial_egress_proxy_failures_total[2m]) > 0
        for: 3m
        labels:
          severity: critical
        annotations:
          summary: A Redial node cannot send through the egress proxy.
          description: Look for "the egress proxy has failed" in the log. Deliveries wait, and go on by themselves when it is back.

      - alert: RedialOutOfFiles
        expr: rate(redial_egress_shortages_total[2m]) > 0
        for: 3m
        labels:
          severity: critical
        annotations:
          summary: A Redial node has no free file or port to send with.
          description: Raise its limit on open files, or add nodes. Deliveries wait, and go on by themselves.

      - alert: RedialDeliveriesLate
        expr: max(redial_oldest_due_delivery_age_seconds) > 300
        for: 10m
        labels:
          severity: warning
        annotations:
          summary: A delivery has been due for more than five minutes.
          description: Run redial status to see who is behind, and why.

      - alert: RedialHoldForgotten
        expr: max by (scope) (redial_oldest_hold_age_seconds) > 3600
        labels:
          severity: warning
        annotations:
          summary: Sending has been held for more than an hour.
          description: Run redial holds to see why, and redial release to go on.

      - alert: RedialOutboxNotDraining
        expr: max(redial_oldest_outbox_event_age_seconds) > 60
        for: 2m
        labels:
          severity: warning
        annotations:
          summary: Events published in SQL have waited for more than a minute.
          description: Look for "publishing from the outbox failed" in the log.

      - alert: RedialWorkRepaired
        expr: sum(increase(redial_repairs_total[15m])) > 0
        labels:
          severity: warning
        annotations:
          summary: Work had lost its job, and was given a new one.
          description: Nothing was lost. If there was no failover, find out what deletes rows of redial.river_job.

      - alert: RedialSweepFailing
        expr: sum(increase(redial_sweep_failures_total[5m])) > 0
        for: 15m
        labels:
          severity: warning
        annotations:
          summary: The sweep keeps failing, so the database may grow and warnings of expiry may not be sent.
          description: Look for "job failed" with the kind sweep in the log.

      - alert: RedialEventsExpired
        expr: sum(increase(redial_events_expired_total[1h])) > 0
        labels:
          severity: warning
        annotations:
          summary: Events were deleted before their webhooks had acknowledged them.
          description: Look for expired_count in redial webhooks list --json. To give customers longer, raise owed_retention.

      - alert: RedialClockSkewed
        expr: abs(redial_clock_skew_seconds) > 5
        for: 10m
        labels:
          severity: warning
        annotations:
          summary: A node's clock differs from the database's by more than five seconds.
          description: Deliveries are on time, but signatures bear the node's time. Check NTP on both machines.

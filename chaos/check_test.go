package chaos

import "testing"

// An invariant is a query that returns the rows which break it. It is a single statement,
// and so sees the database at one moment, even under load.
type invariant struct{ name, breaches string }

var alwaysTrue = []invariant{
	{"a lane's counts match its deliveries", `
		SELECT l.webhook_id, l.in_flight, l.waiting, l.pending, d AS actual
		FROM redial.lanes l, LATERAL (
			SELECT count(*) FILTER (WHERE stage = 'admitted') AS in_flight, count(*) FILTER (WHERE stage = 'waiting') AS waiting,
			       count(*) FILTER (WHERE stage <> 'finished') AS pending
			FROM redial.deliveries WHERE webhook_id = l.webhook_id
		) d
		WHERE (l.in_flight, l.waiting, l.pending) <> (d.in_flight, d.waiting, d.pending)`},
	{"a delivery's count and status match its attempts", `
		SELECT d.id, d.status, d.attempt_count, a AS actual
		FROM redial.deliveries d FULL JOIN (
			SELECT delivery_id, count(*) AS made, count(*) FILTER (WHERE status = 'delivered') AS delivered FROM redial.attempts GROUP BY 1
		) a ON a.delivery_id = d.id
		WHERE (d.attempt_count, (d.status = 'delivered')::integer) IS DISTINCT FROM (coalesce(a.made, 0), coalesce(a.delivered, 0))`},
	{"the hourly totals match the attempts", `
		SELECT webhook_id, start, sum(delivered) AS extra_delivered, sum(failed) AS extra_failed, sum(duration_ms) AS extra_ms
		FROM (
			SELECT webhook_id, start, delivered, failed, duration_ms FROM redial.attempt_hours
			UNION ALL SELECT webhook_id, hour, hour_delivered, hour_failed, hour_duration_ms FROM redial.lanes
			UNION ALL SELECT webhook_id, date_trunc('hour', attempted_at, 'UTC'), -(status = 'delivered')::integer, -(status = 'failed')::integer, -duration_ms
			          FROM redial.attempts
		) entries
		GROUP BY 1, 2 HAVING (sum(delivered), sum(failed), sum(duration_ms)) <> (0, 0, 0)`},
	{"an event is queued for a webhook only once by its publishing", `
		SELECT webhook_id, event_id FROM redial.deliveries WHERE trigger = 'publish' GROUP BY 1, 2 HAVING count(*) > 1`},
	{"an event holds at most one of a webhook's slots", `
		SELECT webhook_id, event_id FROM redial.deliveries WHERE stage = 'admitted' GROUP BY 1, 2 HAVING count(*) > 1`},
}

var trueAtRest = []invariant{
	{"a replay's counts match its deliveries", `
		SELECT r.id, r.status, r.selected, r.delivered, r.failed, r.cancelled, r.already_delivered, d AS actual
		FROM redial.replays r LEFT JOIN (
			SELECT replay_id, count(*) AS selected, count(*) FILTER (WHERE status = 'delivered') AS delivered,
			       count(*) FILTER (WHERE status = 'failed') AS failed, count(*) FILTER (WHERE status = 'cancelled') AS cancelled,
			       count(*) FILTER (WHERE end_reason = 'superseded') AS already_delivered
			FROM redial.deliveries GROUP BY 1
		) d ON d.replay_id = r.id
		WHERE (r.selected, r.delivered, r.failed, r.cancelled, r.already_delivered) <> (
			coalesce(d.selected, 0), coalesce(d.delivered, 0), coalesce(d.failed, 0), coalesce(d.cancelled, 0), coalesce(d.already_delivered, 0))`},
	{"every delivery has ended", `SELECT id, trigger, stage, attempt_count, next_attempt_at FROM redial.deliveries WHERE status = 'pending'`},
}

func checkRows(t *testing.T, c *cluster, invariants []invariant) {
	t.Helper()
	for _, rule := range invariants {
		for _, row := range query[string](c, `SELECT to_json(breach)::text FROM (`+rule.breaches+`) breach LIMIT 5`) {
			t.Errorf("it is not so that %s: %s", rule.name, row)
		}
	}
}

// A tally counts pairs of an acknowledged event and a webhook.
type tally struct{ due, lost, duplicates, outOfOrder int }

// checkArrivals checks that every receiver has accepted every event that was acknowledged.
func (l *load) checkArrivals() (total tally) {
	l.t.Helper()
	for _, customer := range l.customers {
		for _, r := range customer.receivers() {
			r.addTo(&total, customer.publishers)
		}
	}
	if stored := l.cluster.count(`SELECT count(*) FROM redial.events WHERE organization_id <> 'operator'`); stored != int(l.acknowledged.Load()) {
		l.t.Errorf("%d events are stored, and %d were acknowledged", stored, l.acknowledged.Load())
	}
	return total
}

func (r *receiver) addTo(total *tally, publishers []*publisher) {
	r.t.Helper()
	r.mu.Lock()
	defer r.mu.Unlock()
	var lost []payload
	for _, p := range publishers {
		total.due += p.acknowledged
		for number := range p.acknowledged {
			event := payload{p.key, number}
			if r.accepted[event] == 0 {
				lost = append(lost, event)
			}
			total.duplicates += max(r.accepted[event]-1, 0)
		}
	}
	total.lost += len(lost)
	total.outOfOrder += r.outOfOrder
	if len(lost) > 0 {
		r.t.Errorf("%s never accepted %d events, such as %v", r.webhookID, len(lost), lost[:min(len(lost), 5)])
	}
}

-- name: Begin :exec
BEGIN ISOLATION LEVEL READ COMMITTED;

-- name: Commit :exec
COMMIT;

-- name: Rollback :exec
ROLLBACK;

-- name: Prepare :exec
-- Sets the rest of the transaction up for this package's statements. The settings are made
-- here, and not on the connection, so that they also hold behind a pooler.
SELECT set_config('lock_timeout', @lock_timeout::text, true),
       set_config('idle_in_transaction_session_timeout', '5s', true),
       set_config('plan_cache_mode', 'force_generic_plan', true),
       set_config('jit', 'off', true),
       set_config('enable_seqscan', 'off', true),
       set_config('enable_bitmapscan', 'off', true),
       set_config('enable_hashjoin', 'off', true),
       set_config('enable_mergejoin', 'off', true),
       set_config('enable_sort', 'off', true);

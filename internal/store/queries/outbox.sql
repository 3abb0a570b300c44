-- name: ListOutbox :many
-- The oldest events, up to the first that takes their data past max_bytes.
SELECT * FROM redial.outbox
WHERE id = ANY(ARRAY(
    SELECT sized.id
    FROM (
        SELECT x.id, sum(octet_length(x.data)) OVER (ORDER BY x.id ROWS UNBOUNDED PRECEDING EXCLUDE CURRENT ROW) AS bytes_before
        FROM redial.outbox x ORDER BY x.id LIMIT @max_rows
    ) sized
    WHERE coalesce(sized.bytes_before, 0) <= @max_bytes::bigint
))
ORDER BY id;

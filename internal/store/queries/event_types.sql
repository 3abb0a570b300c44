-- name: PutEventType :exec
INSERT INTO redial.event_types (name, description, example) VALUES (@name, @description, @example)
ON CONFLICT (name) DO UPDATE SET description = excluded.description, example = excluded.example;

-- name: LockEventType :one
SELECT * FROM redial.event_types WHERE name = @name FOR UPDATE;

-- name: GetEventExample :one
SELECT example FROM redial.event_types WHERE name = @name;

-- name: ListEventTypes :many
-- Stops with the first type that takes the examples past max_bytes.
SELECT * FROM redial.event_types
WHERE position = ANY(ARRAY(
    SELECT sized.position
    FROM (
        SELECT t.position, sum(octet_length(t.example)) OVER (ORDER BY t.position DESC) - octet_length(t.example) AS bytes_before
        FROM redial.event_types t WHERE t.position < @before ORDER BY t.position DESC LIMIT @max_rows
    ) sized
    WHERE sized.bytes_before <= @max_bytes::bigint
))
ORDER BY position DESC;

-- name: DeleteEventType :execrows
DELETE FROM redial.event_types WHERE name = @name;

-- name: PutEventType :execrows
INSERT INTO redial.event_types (name, description, example, schema, deprecated, hidden, created_at, updated_at)
VALUES (@name, @description, @example, @schema, @deprecated, @hidden, @updated_at, @updated_at)
ON CONFLICT (name) DO UPDATE
SET description = excluded.description, example = excluded.example, schema = excluded.schema, deprecated = excluded.deprecated, hidden = excluded.hidden,
    updated_at = excluded.updated_at
WHERE NOT @create_only::boolean;

-- name: LockEventType :one
SELECT * FROM redial.event_types WHERE name = @name FOR UPDATE;

-- name: GetEventExample :one
SELECT example FROM redial.event_types WHERE name = @name AND (NOT hidden OR @with_hidden::boolean);

-- name: ListEventTypes :many
-- Stops with the first type that takes the examples and schemas past max_bytes.
SELECT name, position, description, example, (CASE WHEN @with_schemas::boolean THEN schema END)::bytea AS schema, deprecated, hidden, schema_digest, created_at, updated_at
FROM redial.event_types
WHERE position = ANY(ARRAY(
    SELECT sized.position
    FROM (
        SELECT t.position, sum(octet_length(t.example) + CASE WHEN @with_schemas::boolean THEN coalesce(octet_length(t.schema), 0) ELSE 0 END)
                           OVER (ORDER BY t.position DESC ROWS UNBOUNDED PRECEDING EXCLUDE CURRENT ROW) AS bytes_before
        FROM redial.event_types t
        WHERE t.position < @before AND (NOT t.hidden OR @with_hidden::boolean) AND (@name::text = '' OR t.name = @name)
        ORDER BY t.position DESC LIMIT @max_rows
    ) sized
    WHERE coalesce(sized.bytes_before, 0) <= @max_bytes::bigint
))
ORDER BY position DESC;

-- name: DeleteEventType :execrows
DELETE FROM redial.event_types WHERE name = @name;

-- name: GetEventSchema :one
SELECT schema, schema_digest FROM redial.event_types WHERE name = @name AND schema IS NOT NULL;

-- name: ListChangedCatalog :many
-- Returns nothing if the caller knows the revision that all organizations share. An empty
-- catalog gives one row with no name.
SELECT r.revision, (SELECT d.validation FROM redial.defaults d WHERE d.only_row)::text AS validation, coalesce(t.name, '')::text AS name, t.schema_digest
FROM redial.revisions r LEFT JOIN redial.event_types t ON true
WHERE r.organization_id = '' AND r.revision <> @known_revision;

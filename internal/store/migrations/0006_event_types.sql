-- +goose Up

-- Agrees with the event_type rule in proto/redial/v1/rules.proto.
-- +goose StatementBegin
CREATE OR REPLACE FUNCTION redial.event_type_problem(type text) RETURNS text
LANGUAGE sql IMMUTABLE AS $$
    SELECT CASE WHEN $1 IS NULL OR length($1) > 255 OR $1 COLLATE "C" !~ '^[][A-Za-z0-9_.:/@+-]+$' THEN
        'type: must be one exact type, such as invoice.paid: 1 to 255 letters, digits or the characters _ - . : / [ ] @ +'
    END
$$;
-- +goose StatementEnd

import type { RequestHandler } from "express";
import type { ClientBase, Pool } from "pg";

export const schema =
  "CREATE TABLE IF NOT EXISTS tracked (kind text, id text, state jsonb NOT NULL, PRIMARY KEY (kind, id))";
// The update changes nothing, but locks the row: two workers may hold events about one thing.
const lockState = `
  INSERT INTO tracked VALUES ($1, $2, 'null')
  ON CONFLICT (kind, id) DO UPDATE SET state = tracked.state RETURNING state`;
const saveState = "UPDATE tracked SET state = $3 WHERE kind = $1 AND id = $2";
const readState = "SELECT state FROM tracked WHERE kind = $1 AND id = $2";

/** Changes what is known of one thing. A new one starts from null. */
export async function update<State>(
  tx: ClientBase,
  kind: string,
  id: string,
  change: (held: State | null) => State,
): Promise<void> {
  const { rows } = await tx.query<{ state: State | null }>(lockState, [kind, id]);
  await tx.query(saveState, [kind, id, JSON.stringify(change(rows[0].state))]);
}

/** Answers with a view of what is known of the thing that the path names. */
export function show<State>(pool: Pool, kind: string, view: (state: State) => object): RequestHandler<{ id: string }> {
  return async (request, response) => {
    const { rows } = await pool.query<{ state: State }>(readState, [kind, request.params.id]);
    if (rows.length === 0) {
      response.status(404).type("text").send("not found");
    } else {
      response.json(view(rows[0].state));
    }
  };
}

import type { CallOptions } from "@connectrpc/connect";

/** Iterates over the rows of every page of a list. */
export type All<Request, Row> = (request?: Request, options?: CallOptions) => AsyncGenerator<Row, void>;

/** Fetches each page when the one before has been used up, and leaves the caller's request as it is. */
export function all<Request extends { pageToken?: string }, Page extends { nextPageToken: string }, Row>(
  list: (request: Request, options?: CallOptions) => Promise<Page>,
  rows: (page: Page) => Row[],
): All<Request, Row> {
  return async function* (request, options) {
    let pageToken = request?.pageToken;
    do {
      // Every field of a list's request is optional, which the type parameter can't say.
      const page = await list({ ...request, pageToken: pageToken ?? "" } as Request, options);
      yield* rows(page);
      pageToken = page.nextPageToken;
    } while (pageToken !== "");
  };
}

import type { MessageInitShape } from "@bufbuild/protobuf";
import { type CallOptions, type Client, createClient } from "@connectrpc/connect";
import * as api from "./api.js";
import type { AnyEvents } from "./catalog.js";
import { type ConsumerOptions, consume } from "./consume.js";
import { type NewEvent, toRepeatableRequest, toResult } from "./event.js";
import { environment } from "./node.js";
import { type All, all } from "./pages.js";
import { retry } from "./retry.js";
import { createTransport } from "./transport.js";

/** Says which server a client calls, and how. */
export interface RedialOptions {
  /** The server, such as `https://redial.example.com`. The default is `REDIAL_URL`. */
  url?: string;
  /** An admin key, an API key or a portal token. The default is `REDIAL_API_KEY`. */
  token?: string;
  /**
   * How long after its first try a publish or a recovery may still be tried again. The default
   * is 30 s; 0 means no retries.
   */
  retryForMs?: number;
  /** Sends the calls in place of the global `fetch`, for a proxy or for tracing. */
  fetch?: typeof globalThis.fetch;
}

/**
 * Calls one Redial server with one token. A call that fails rejects with a `RedialError`.
 * `Events` types what it publishes and consumes: see {@link AnyEvents}.
 */
export class Redial<Events = AnyEvents> {
  readonly events: Client<typeof api.EventService>;
  readonly operations: Client<typeof api.OperationsService>;
  readonly organizations: Client<typeof api.OrganizationService>;
  readonly policies: Client<typeof api.PolicyService>;
  readonly webhooks: Client<typeof api.WebhookService>;

  /** Iterates over every page of `listOrganizations`. */
  readonly allOrganizations: All<MessageInitShape<typeof api.ListOrganizationsRequestSchema>, api.Organization>;
  /** Iterates over every page of `listApiKeys`. */
  readonly allApiKeys: All<MessageInitShape<typeof api.ListApiKeysRequestSchema>, api.ApiKey>;
  /** Iterates over every page of `listSessions`. */
  readonly allSessions: All<MessageInitShape<typeof api.ListSessionsRequestSchema>, api.Session>;
  /** Iterates over every page of `listPolicies`. */
  readonly allPolicies: All<MessageInitShape<typeof api.ListPoliciesRequestSchema>, api.Policy>;
  /** Iterates over every page of `listWebhooks`. */
  readonly allWebhooks: All<MessageInitShape<typeof api.ListWebhooksRequestSchema>, api.Webhook>;
  /** Iterates over every page of `listWebhookDeliveries`. */
  readonly allDeliveries: All<MessageInitShape<typeof api.ListWebhookDeliveriesRequestSchema>, api.Delivery>;
  /** Iterates over every page of `listWebhookAttempts`. */
  readonly allAttempts: All<MessageInitShape<typeof api.ListWebhookAttemptsRequestSchema>, api.Attempt>;
  /** Iterates over every page of `listWebhookReplays`. */
  readonly allReplays: All<MessageInitShape<typeof api.ListWebhookReplaysRequestSchema>, api.Replay>;
  /** Iterates over every page of `listEvents`. */
  readonly allEvents: All<MessageInitShape<typeof api.ListEventsRequestSchema>, api.Event>;
  /** Iterates over every page of `listEventTypes`. */
  readonly allEventTypes: All<MessageInitShape<typeof api.ListEventTypesRequestSchema>, api.EventType>;
  /** Iterates over every page of `listBacklogs`. */
  readonly allBacklogs: All<MessageInitShape<typeof api.ListBacklogsRequestSchema>, api.Backlog>;
  /** Iterates over every page of `listAuditEntries`. */
  readonly allAuditEntries: All<MessageInitShape<typeof api.ListAuditEntriesRequestSchema>, api.AuditEntry>;
  /** Iterates over every page of `listHolds`. */
  readonly allHolds: All<MessageInitShape<typeof api.ListHoldsRequestSchema>, api.Hold>;
  /** Iterates over every page of `getUsage`. */
  readonly allUsage: All<MessageInitShape<typeof api.GetUsageRequestSchema>, api.UsageDay>;

  readonly #retryForMs: number;

  /** Makes no call. Throws a `TypeError` if the URL or the token is missing or malformed. */
  constructor(options: RedialOptions = {}) {
    const url = (options.url ?? environment("REDIAL_URL") ?? "").trim();
    const token = (options.token ?? environment("REDIAL_API_KEY") ?? "").trim();
    if (!/^https?:\/\//i.test(url) || !URL.canParse(url)) {
      throw new TypeError("give the server's URL, such as http://127.0.0.1:8080, as the url option or in REDIAL_URL");
    }
    if (token === "") {
      throw new TypeError("give an admin key, an API key or a portal token as the token option or in REDIAL_API_KEY");
    }
    // Fetch would refuse these two on every call, with an error that quotes the secret.
    if (/[^ -~]/.test(token)) {
      throw new TypeError("the token has a line break or another character that is not printable ASCII; copy it again");
    }
    if (/^[^/]*\/\/[^/]*@/.test(url)) {
      throw new TypeError("the server's URL can't hold a user or a password; the token is the only credential");
    }
    this.#retryForMs = options.retryForMs ?? 30_000;

    const transport = createTransport(url, token, options.fetch);
    this.events = createClient(api.EventService, transport);
    this.operations = createClient(api.OperationsService, transport);
    this.organizations = createClient(api.OrganizationService, transport);
    this.policies = createClient(api.PolicyService, transport);
    this.webhooks = createClient(api.WebhookService, transport);

    this.allOrganizations = all(this.organizations.listOrganizations, (page) => page.organizations);
    this.allApiKeys = all(this.organizations.listApiKeys, (page) => page.apiKeys);
    this.allSessions = all(this.organizations.listSessions, (page) => page.sessions);
    this.allPolicies = all(this.policies.listPolicies, (page) => page.policies);
    this.allWebhooks = all(this.webhooks.listWebhooks, (page) => page.webhooks);
    this.allDeliveries = all(this.webhooks.listWebhookDeliveries, (page) => page.deliveries);
    this.allAttempts = all(this.webhooks.listWebhookAttempts, (page) => page.attempts);
    this.allReplays = all(this.webhooks.listWebhookReplays, (page) => page.replays);
    this.allEvents = all(this.events.listEvents, (page) => page.events);
    this.allEventTypes = all(this.events.listEventTypes, (page) => page.eventTypes);
    this.allBacklogs = all(this.operations.listBacklogs, (page) => page.backlogs);
    this.allAuditEntries = all(this.operations.listAuditEntries, (page) => page.entries);
    this.allHolds = all(this.operations.listHolds, (page) => page.holds);
    this.allUsage = all(this.operations.getUsage, (page) => page.days);
  }

  /**
   * Stores an event and queues its deliveries, and resolves once both are committed.
   *
   * While the server is unavailable or the connection is lost it tries again, for as long as
   * `retryForMs` and the options' `signal` and `timeoutMs` allow. An event with no idempotency
   * key is given a random one, so that these retries never double it. An event that can't be
   * encoded rejects with a `TypeError`, and nothing is sent.
   */
  async publish(event: NewEvent<Events>, options: CallOptions = {}): Promise<api.PublishEventResponse> {
    const request = toRepeatableRequest(event);
    const response = await retry(this.#retryForMs, options, (once) => this.events.publishEvent(request, once));
    return toResult(response, event.idempotencyKey);
  }

  /**
   * Is {@link publish} for all of up to 1,000 events, or none. The results are in the order of
   * the events, and an error names the index at fault, from 0.
   */
  async publishBatch(
    events: readonly NewEvent<Events>[],
    options: CallOptions = {},
  ): Promise<api.PublishEventResponse[]> {
    if (events.length === 0) {
      return [];
    }
    const keys = events.map((event) => event.idempotencyKey);
    const request = { events: events.map((event, i) => toRepeatableRequest(event, `events[${i}].`)) };
    const { results } = await retry(this.#retryForMs, options, (once) => this.events.publishEvents(request, once));
    return results.map((response, i) => toResult(response, keys[i]));
  }

  /**
   * Resumes a webhook, and starts one replay of the oldest 10,000 events that it is owed. If the
   * result is `truncated`, call it again for the next 10,000.
   *
   * It tries again as {@link publish} does. All tries share a random request id, so they start
   * one replay at most.
   */
  recover(webhookId: string, options: CallOptions = {}): Promise<api.RecoverWebhookResponse> {
    const request = { webhookId, requestId: `auto_${crypto.randomUUID()}` };
    return retry(this.#retryForMs, options, (once) => this.webhooks.recoverWebhook(request, once));
  }

  /**
   * Pulls a webhook's events, verifies them, has them handled and settles them, until the options'
   * `signal` aborts. It then finishes and settles what it holds, and resolves.
   *
   * It outlasts an outage of the server. It rejects only if asking again would not help, as when
   * the token is revoked or the webhook is deleted.
   */
  consume(options: ConsumerOptions<Events>): Promise<void> {
    return consume(this.webhooks, options);
  }
}

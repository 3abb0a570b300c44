import {
  type Amounts,
  type Latest,
  latest,
  mergeAmounts,
  type ReceivedEvent,
  totalAmount,
} from "@redial-webhooks/sdk/receiver";
import type { ClientBase } from "pg";
import { z } from "zod";
import { update } from "./state.js";

const EmailData = z.object({ email_id: z.string().min(1) });

// An event's own `amount` is left out: it totals only the components that the event carries.
const SmsData = z.object({
  sms_id: z.string().min(1),
  cost: z.object({ transaction_amount: z.string().nullish(), passthrough_amount: z.string().nullish() }).nullish(),
});

/** Is the slow part, which runs after the event has been acknowledged. It ignores types that it doesn't know. */
export async function track(tx: ClientBase, event: ReceivedEvent): Promise<void> {
  if (event.test) {
    return;
  }
  if (event.type.startsWith("email.")) {
    // The latest status is kept, so email.accepted never undoes email.delivered.
    const { email_id } = EmailData.parse(event.data);
    const status = event.type.slice("email.".length);
    await update<Latest<string>>(tx, "email", email_id, (held) => latest(held, event, status));
  } else if (event.type.startsWith("sms.")) {
    // Each component of the cost is kept from the latest event that priced it.
    const { sms_id, cost } = SmsData.parse(event.data);
    const components = { transaction: cost?.transaction_amount, passthrough: cost?.passthrough_amount };
    await update<Amounts>(tx, "sms", sms_id, (held) => mergeAmounts(held, event, components));
  }
}

export function viewEmail(status: Latest<string>): object {
  return { status: status.value };
}

export function viewSms(cost: Amounts): object {
  const amount = totalAmount(cost);
  if (amount === null) {
    return { cost: null };
  }
  return {
    cost: {
      amount,
      transaction_amount: cost.transaction?.value ?? null,
      passthrough_amount: cost.passthrough?.value ?? null,
    },
  };
}

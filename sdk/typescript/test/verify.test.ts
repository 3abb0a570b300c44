import assert from "node:assert/strict";
import { test } from "node:test";
import { Webhook } from "standardwebhooks";
import { createFetchHandler, createVerifier, type MessageHeaders } from "../src/receiver/index.js";
import { createSigner } from "../src/testing/index.js";

const signer = await createSigner();
const timestamp = "2026-03-01T12:00:00.000001Z";
const message = { id: "evt_1", type: "invoice.paid", rawData: '["é😀", 1.10]', timestamp };
const body = `{"type":"invoice.paid","timestamp":"${timestamp}","data":["é😀", 1.10]}`;
const event = { id: "evt_1", type: "invoice.paid", timestamp, data: ["é😀", 1.1], body, test: false };
const lastWeek = new Date(Date.now() - 7 * 86_400_000);

for (const key of [{ secret: signer.secret }, { publicKey: signer.publicKey }]) {
  test(`a message that waited in a queue verifies only with anyAge, by its ${Object.keys(key)}`, async () => {
    const { headers } = await signer.sign({ ...message, signedAt: lastWeek });
    const verify = createVerifier({ ...key, anyAge: true });

    assert.deepEqual(await verify(headers, body), event);
    await assert.rejects(createVerifier(key)(headers, body), { name: "SignatureError", message: /five minutes/ });
    const signatures = headers["webhook-signature"]?.split(" ") ?? [];
    for (const [changed, text] of [
      [{}, `${body} `],
      [{ "webhook-id": "evt_2" }, body],
      [{ "webhook-timestamp": "1" }, body],
      [{ "webhook-signature": signatures.map((entry) => `${entry}A`).join(" ") }, body],
      [{ "webhook-signature": signatures.map((entry) => entry.slice(0, -4)).join(" ") }, body],
    ] as const) {
      await assert.rejects(verify({ ...headers, ...changed }, text), {
        name: "SignatureError",
        message: /no matching/,
      });
    }
  });
}

test("a verifier takes headers and bodies as the clients of SQS and Kafka give them", async () => {
  const pairs = Object.entries((await signer.sign(message)).headers);
  const each = <Value>(convert: (value: string) => Value) => pairs.map(([name, v]) => [name, convert(v)] as const);
  const shapes: Record<string, MessageHeaders> = {
    "the AWS SDK": Object.fromEntries(each((StringValue) => ({ DataType: "String", StringValue }))),
    "Lambda, from SQS": Object.fromEntries(each((stringValue) => ({ dataType: "String", stringValue }))),
    KafkaJS: { ...Object.fromEntries(each((value) => Buffer.from(value))), other: undefined, empty: null },
    "node-rdkafka": pairs.map(([name, value]) => ({ [name]: Buffer.from(value) })),
    "Lambda, from Kafka": pairs.map(([name, value]) => ({ [name]: [...Buffer.from(value)] })),
    "a Map of bytes": new Map(pairs.map(([name, value]) => [Buffer.from(name.toUpperCase()), Buffer.from(value)])),
    "lists of values": Object.fromEntries(each((value) => [value])),
    Headers: new Headers(pairs),
  };
  const verify = createVerifier({ secret: signer.secret });

  for (const [shape, headers] of Object.entries(shapes)) {
    for (const bytes of [body, Buffer.from(body), await new Response(body).arrayBuffer()]) {
      assert.deepEqual(await verify(headers, bytes), event, shape);
    }
  }
  await assert.rejects(verify(undefined, body), { name: "SignatureError", message: /missing required headers/ });
  await assert.rejects(verify(pairs, null), { name: "TypeError", message: /the body must be/ });
  await assert.rejects(verify(pairs, JSON.parse(body)), { name: "TypeError", message: /the body must be/ });
});

test("a handler refuses an old request, even if it shares its options with a verifier", async () => {
  const options = { secret: signer.secret, anyAge: true, store: async () => {} };
  const status = async (signedAt: Date) =>
    (await createFetchHandler(options)(await signer.request({ ...message, signedAt }))).status;

  assert.deepEqual([await status(new Date()), await status(lastWeek)], [204, 401]);
});

test("the Standard Webhooks library accepts what a signer signs", async () => {
  const signed = await signer.sign(message);
  assert.deepEqual(new Webhook(signer.secret).verify(signed.body, signed.headers), JSON.parse(body));
});

test("a signer makes test requests and bodies of data alone, and nothing that Redial could not send", async () => {
  const { secret } = signer;
  const signed = await (await createSigner({ secret, dataOnly: true })).sign({ type: "", data: [1], test: true });

  const got = await createVerifier({ secret, dataOnly: true })(signed.headers, signed.body);
  assert.deepEqual(got, { id: got.id, type: "", data: [1], body: "[1]", test: true });
  await assert.rejects(createVerifier({ secret })(signed.headers, signed.body), { name: "MalformedBodyError" });
  await assert.rejects(signer.sign({ type: 'a"' }), { name: "TypeError", message: /^type/ });
  await assert.rejects(signer.sign({ type: "a", rawData: "{" }), { name: "TypeError", message: /^data/ });
  await assert.rejects(signer.sign({ type: "a", signedAt: new Date("noon") }), /signedAt/);
  await assert.rejects(createSigner({ secret: "my secret" }), /signing secret/);
});

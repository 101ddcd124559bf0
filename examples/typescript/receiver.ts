// A destination that verifies each message's signature, and acts once however often it arrives.

import { Webhook, WebhookVerificationError } from "standardwebhooks";

import { connect, serve, setting, transaction } from "./shared.ts";

const pool = connect();
const webhook = new Webhook(setting("WEBHOOK_SECRET"));

serve(8001, async (request, body) => {
  const headers = request.headers as Record<string, string>;
  let event: { order_id: string };
  try {
    // The signature covers the exact bytes, so verify before parsing.
    event = webhook.verify(body, headers) as typeof event;
  } catch (error) {
    if (error instanceof WebhookVerificationError) return [401, { message: "The signature is wrong" }];
    throw error;
  }
  // The id and the effect commit together, and before the answer.
  await transaction(pool, async (db) => {
    const noted = await db.query("INSERT INTO received (id) VALUES ($1) ON CONFLICT DO NOTHING", [
      headers["webhook-id"],
    ]);
    if (noted.rowCount === 1) {
      await db.query("INSERT INTO order_history (order_id, event) VALUES ($1, $2)", [
        event.order_id,
        headers["unstuck-topic"],
      ]);
    }
  });
  return [204];
});

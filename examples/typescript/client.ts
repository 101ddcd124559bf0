// Creates an order through a team server. Usage: client.ts ORDER_ID AMOUNT CURRENCY

import { setTimeout as sleep } from "node:timers/promises";

import { setting } from "./shared.ts";

const [server, token] = [setting("UNSTUCK_SERVER"), setting("UNSTUCK_TOKEN")];

/** Repeats the request under the same key while its outcome is unknown. */
async function post(path: string, key: string, body: object): Promise<string> {
  const headers = {
    authorization: `Bearer ${token}`,
    "idempotency-key": key,
    "content-type": "application/json",
  };
  for (let attempt = 0; attempt < 6; attempt++) {
    await sleep(200 * (2 ** attempt - 1));
    const signal = AbortSignal.timeout(10_000);
    let reply: Response, text: string;
    try {
      reply = await fetch(server + path, { method: "POST", headers, body: JSON.stringify(body), signal });
      text = await reply.text();
    } catch {
      continue;
    }
    if (reply.ok) return text;
    // A 409 with Retry-After means that an earlier attempt is still running.
    if (reply.status < 500 && !reply.headers.has("retry-after")) throw new Error(`Refused: ${text}`);
  }
  throw new Error("The outcome is unknown. Send it again later, under the same key.");
}

const [id, amount, currency] = process.argv.slice(2);
// The key comes from the order, so it is the same after a crash too.
console.log(await post("/v1/orders", `create-${id}`, { id, amount: Number(amount), currency }));

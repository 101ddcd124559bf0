// A checkout that cannot charge twice: one cart is one order, and one order is one PaymentIntent.

import Stripe from "stripe";

import { connect, serve, setting, transaction } from "./shared.ts";

const pool = connect();
const base = new URL(process.env.STRIPE_BASE_URL ?? "https://api.stripe.com");
const intents = new Stripe(setting("STRIPE_API_KEY"), {
  protocol: base.protocol === "http:" ? "http" : "https",
  host: base.hostname,
  port: base.port || undefined,
}).paymentIntents;

/** The cart, its order and its message commit together. A second caller finds nothing to do. */
async function placeOrder(cart: string): Promise<void> {
  await transaction(pool, async (db) => {
    const { rows } = await db.query<{ email: string; amount: number; currency: string }>(
      "UPDATE carts SET checked_out = true WHERE id = $1 AND NOT checked_out RETURNING email, amount, currency",
      [cart],
    );
    const closed = rows.at(0);
    if (!closed) return;
    await db.query(
      "INSERT INTO unstuck_outbox (topic, ordering_key, payload) VALUES ('order.placed', $1, $2)",
      [cart, JSON.stringify({ order_id: cart })],
    );
    await db.query(
      "INSERT INTO unstuck_orders (id, customer_email, amount, currency) VALUES ($1, $2, $3, $4)",
      [cart, closed.email, closed.amount, closed.currency],
    );
  });
}

/** Racing callers may each create an intent. All get the one that was stored, and no other is paid. */
async function intentOf(order: string): Promise<string | undefined> {
  const { rows } = await pool.query<{ payment_id: string | null; amount: string; currency: string }>(
    "SELECT payment_id, amount, currency FROM unstuck_orders WHERE id = $1",
    [order],
  );
  const stored = rows.at(0);
  if (!stored) return undefined;
  if (stored.payment_id) return stored.payment_id;
  const created = await intents.create({
    amount: Number(stored.amount),
    currency: stored.currency,
    metadata: { order_id: order },
    automatic_payment_methods: { enabled: true, allow_redirects: "never" },
  });
  await pool.query("UPDATE unstuck_orders SET payment_id = $1 WHERE id = $2 AND payment_id IS NULL", [
    created.id,
    order,
  ]);
  return intentOf(order);
}

/** Stripe lets an intent succeed once, however often it is confirmed. */
async function pay(intent: string, paymentMethod: string): Promise<string> {
  try {
    return (await intents.confirm(intent, { payment_method: paymentMethod })).status;
  } catch (error) {
    if (error instanceof Stripe.errors.StripeCardError) return "declined";
    // The reply was lost, or another tab has paid. An unpaid intent proves nothing: it may yet be paid.
    const { status } = await intents.retrieve(intent);
    return ["succeeded", "processing", "canceled"].includes(status) ? status : "unknown";
  }
}

serve(8000, async (request, body) => {
  // A real shop first checks that the cart is this visitor's.
  const cart = /^POST \/carts\/([^/]+)\/pay$/.exec(`${request.method} ${request.url}`)?.[1];
  const paymentMethod = new URLSearchParams(body).get("payment_method");
  if (!cart) return [404];
  if (!paymentMethod) return [400];
  await placeOrder(cart);
  const intent = await intentOf(cart);
  if (!intent) return [404];
  const status = await pay(intent, paymentMethod);
  return [status === "unknown" ? 503 : 200, { status }];
});

// Writes the rows that a month of a busy shop would have left, far faster than the agent could.
import { type Database, series, settle } from "../harness/databases.ts";

export const FIRST_NAMES = ["ana", "bo", "chen", "dara", "emil", "farah", "gus", "hana", "ivo", "jun"];
export const LOCKED = "HTTP 409 Conflict: invoice # is locked";
const DAY = 86_400_000;

export interface Size {
  messages: number;
  stuck: number;
  orders: number;
  payments: number;
}

export const sizeFor = (messages: number): Size => ({ messages, stuck: messages / 50, orders: messages / 5, payments: messages / 20 });

/** A config to go with the rows: one destination, and 20 hourly activities. */
export function sections(receiver: string): string {
  const activity = (n: number): string => `[[activity]]\nname = "job-${String(n)}"\nschedule = "${String(n)} * * * *"\ncommand = ["true"]\n`;
  return `[[destination]]\nname = "invoicing"\ntopics = ["*"]\nurl = "${receiver}"\n${Array.from({ length: 20 }, (_, n) => activity(n)).join("")}`;
}

/** One of 17,576 family names, such as `kaelbson`, as SQL in terms of a customer's number. */
function familyName(customer: string): string {
  const letter = (place: number): string => `substr('abcdefghijklmnopqrstuvwxyz', CAST(${customer} / ${String(place)} % 26 + 1 AS INTEGER), 1)`;
  return `(${letter(10)} || 'ae' || ${letter(260)} || ${letter(6760)} || 'son')`;
}

function numbers(db: Database, count: number): string {
  return db.engine === "postgres" ? `generate_series(1::bigint, ${String(count)}) AS n(i)` : series(count);
}

/** Time runs evenly over some days until now. */
const spread = (days: number, count: number): string => `${String(Date.now() - days * DAY)} + i * ${String(days * DAY)} / ${String(count)}`;

async function messages(db: Database, { messages, stuck, orders }: Size): Promise<void> {
  const isPostgres = db.engine === "postgres";
  const [text, trigger] = ["SELECT sql FROM sqlite_master WHERE name = 'unstuck_note_arrivals'", "unstuck_note_arrivals"];
  const restore = isPostgres
    ? `ALTER TABLE unstuck_outbox ENABLE TRIGGER ${trigger}, ADD UNIQUE (public_id)`
    : String((await db.column(text))[0]);
  await db.run(
    isPostgres ? `ALTER TABLE unstuck_outbox DISABLE TRIGGER ${trigger}, DROP CONSTRAINT unstuck_outbox_public_id_key` : `DROP TRIGGER ${trigger}`,
  );
  const order = `'ord_' || (1 + (i - 1) / ${String(messages / orders)})`;
  await db.run(`INSERT INTO unstuck_outbox (topic, ordering_key, payload, created_at)
    SELECT 'order.step' || i % 5, ${order}, '{"order": "' || ${order} || '", "total": 4200, "note": "a small payload"}', ${spread(6, messages)}
    FROM ${numbers(db, messages)}`);
  await db.run(restore);

  // In the newest fifth, every tenth is stuck on one cause, and every thousandth on one of ten others.
  const isStuck = `i > ${String(messages - stuck * 10)} AND (i % 10 = 0 OR i % 1000 = 5)`;
  const error = (invoice: string): string =>
    `CASE WHEN i % 10 = 0 THEN 'HTTP 409 Conflict: invoice ' || ${invoice} || ' is locked' ELSE 'HTTP ' || (410 + i / 1000 % 10) END`;
  await db.run(`INSERT INTO unstuck_receipts (message_id, destination, sent_at, attempts)
    SELECT i, 'invoicing', ${spread(6, messages)}, 1 FROM ${numbers(db, messages)} WHERE NOT (${isStuck})`);
  const first = await db.number("SELECT first_position FROM unstuck_destinations");
  await db.run(`INSERT INTO unstuck_deliveries (position, parked_position, message_id, destination, key_hash, size, state, attempts, last_error, cause)
    SELECT ${String(first)} + i, ${String(first)} + i, i, 'invoicing', i * 2654435761 / 7, 70, 'stuck', 12, ${error("i")}, ${error("'#'")}
    FROM ${numbers(db, messages)} WHERE ${isStuck}`);
  const backlog = await db.number("SELECT count(*) FROM unstuck_deliveries");
  const [next, sent] = [String(first + messages + 1), String(messages - backlog)];
  await db.run(`UPDATE unstuck_destinations SET backlog = ${String(backlog)}, sent = ${sent}, newer_sent = ${sent}, older_sent = ${sent},
    next_position = ${next}, newer_position = ${next}, older_position = ${next}`);
}

async function ordersAndPayments(db: Database, { orders, payments }: Size): Promise<void> {
  const customer = "(i * 7919 % 200003)";
  const firstName = `CASE ${customer} % 10 ${FIRST_NAMES.map((name, at) => `WHEN ${String(at)} THEN '${name}'`).join(" ")} END`;
  const people = `(SELECT i, ${firstName} AS given, ${familyName(customer)} AS family, 'c' || ${customer} || '@example.com' AS email,
    CAST(1000 + ${customer} % 9000 AS TEXT) AS last4, CASE i % 3 WHEN 0 THEN 4200 ELSE 500 + i % 20000 END AS amount,
    ${spread(120, orders)} AS at FROM ${numbers(db, orders)}) AS people`;
  const why = "'The step reserve keeps failing: HTTP 500.'";
  await db.run(`INSERT INTO unstuck_orders (id, customer_email, amount, currency, created_at, due_at, state, cause, progress)
    SELECT 'ord_' || i, email, amount, 'usd', at, NULL, CASE WHEN i % 500 = 0 THEN 'stuck' WHEN i % 10 = 1 THEN 'abandoned' ELSE 'paid' END,
      CASE WHEN i % 500 = 0 THEN ${why} END, CASE WHEN i % 500 = 0 THEN '{"why": "' || ${why} || '"}' ELSE '{}' END FROM ${people}`);
  const paying = `${people} WHERE i > ${String(orders - payments)}`;
  const record = `'{"charge": {"id": "ch_' || i || '", "intent": "pi_' || i || '", "order_ref": "ord_' || i || '", "status": "Captured", "amount": ' || amount
    || ', "captured": ' || amount || ', "refunded": 0, "currency": "usd", "disputed": false, "renewal": false, "live": false, "created": "2027-01-01T00:00:00Z", "email": "'
    || email || '", "name": "' || given || ' ' || family || '", "brand": "visa", "last4": "' || last4 || '", "refunds": []}, "standing": {"order_id": "ord_' || i
    || '", "role": "pays", "related": [], "order_is_short": false}, "history": [], "version": 1, "read_at": "2027-01-01T00:00:00Z"}'`;
  await db.run(`INSERT INTO unstuck_payments (id, source, state, version, created_at, amount, kept, currency, intent_id, order_ref, order_id, matched, email, name, last4, record)
    SELECT 'ch_' || i, 'stripe', 'captured', 1, at, amount, amount, 'usd', 'pi_' || i, 'ord_' || i, 'ord_' || i, 1, email, given || ' ' || family, last4, ${record}
    FROM ${paying}`);
  for (const word of ["given", "family", "'c'", "'example'", "'com'"]) {
    await db.run(`INSERT INTO unstuck_payment_words (word, payment_id) SELECT ${word}, 'ch_' || i FROM ${paying}`);
  }
}

export async function seed(db: Database, size: Size): Promise<void> {
  await db.run(db.engine === "postgres" ? "SET maintenance_work_mem = '1GB'" : "PRAGMA cache_size = -2000000");
  await messages(db, size);
  await ordersAndPayments(db, size);
  // A month of history would have been vacuumed as it went by.
  await db.run(db.engine === "postgres" ? "VACUUM" : "PRAGMA cache_size = -2000");
  await settle(db);
}

// An application that keeps writing: 200 messages and 50 orders a second. Usage: node load.ts DATABASE_URL
import { DatabaseSync } from "node:sqlite";
import { setTimeout as sleep } from "node:timers/promises";
import pg from "pg";

const [url] = process.argv.slice(2);
const file = url.startsWith("sqlite://") ? new DatabaseSync(url.slice("sqlite://".length), { timeout: 10_000 }) : undefined;
const pool = new pg.Pool({ connectionString: url, max: 1 });
const started = performance.now();
for (let order = 0; ; order++) {
  const id = `'new_${String(process.pid)}_${String(order)}'`;
  const checkout = `BEGIN ${file ? "IMMEDIATE" : ""};
    INSERT INTO unstuck_orders (id, customer_email, amount, currency) VALUES (${id}, 'new${String(order)}@example.com', 4200, 'usd');
    INSERT INTO unstuck_outbox (topic, ordering_key, payload) VALUES ${Array(4).fill(`('order.placed', ${id}, '{}')`).join(", ")}; COMMIT`;
  if (file) file.exec(checkout);
  else await pool.query(checkout);
  await sleep(started + order * 20 - performance.now());
}

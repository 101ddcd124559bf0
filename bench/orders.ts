// Three-step orders beside DBOS workflows, one POST a step. Usage: node orders.ts [ROUNDS] [CASE...]
import { once } from "node:events";
import { join } from "node:path";
import { type Case, type Figures, compare } from "./harness/cases.ts";
import { type Database, series } from "./harness/databases.ts";
import { peakMiB, start, stop, until } from "./harness/processes.ts";
import { startReceiver } from "./harness/receiver.ts";
import { install } from "./harness/unstuck.ts";

const receiver = await startReceiver();

function figures(count: number, started: number, peak: number): Figures {
  return { per_second: Math.round((count / (performance.now() - started)) * 1000), peak_mib: peak };
}

async function expectCount(db: Database, query: string, count: number): Promise<void> {
  const found = await db.number(query);
  if (found !== count) throw new Error(`${query} gives ${String(found)}, not ${String(count)}`);
}

/** Starting a DBOS workflow writes its row, so the clock covers inserting the orders too. */
async function ours(db: Database, count = 50_000): Promise<Figures> {
  const steps = ["reserve", "charge", "ship"].map((name) => `[[flow.step]]\nname = "${name}"\nurl = "${receiver}"\n`);
  const agent = install(db, `[[flow]]\nname = "default"\n${steps.join("")}`).startAgent();
  await until(async () => (await db.number("SELECT count(*) FROM unstuck_agents")) > 0);
  const started = performance.now();
  await db.run(`INSERT INTO unstuck_orders (id, customer_email, amount, currency)
                SELECT 'ord_' || i, 'customer' || i || '@example.com', 4200, 'usd' FROM ${series(count)}`);
  // Each order's event is written with its last step, and its row number is the cheapest thing to watch.
  await until(async () => (await db.number("SELECT coalesce(max(id), 0) FROM unstuck_outbox")) >= count);
  const result = figures(count, started, peakMiB(agent));
  await expectCount(db, "SELECT count(*) FROM unstuck_orders WHERE state = 'completed'", count);
  await stop(agent);
  return result;
}

async function dbos(db: Database, connections: number, count = 4000): Promise<Figures> {
  const peer = start(process.execPath, [join(import.meta.dirname, "orders", "dbos.ts"), db.url, receiver, String(count), String(connections)]);
  if (!peer.stdout) throw new Error("The peer has no output");
  await once(peer.stdout, "data");
  const started = performance.now();
  await once(peer.stdout, "data");
  const result = figures(count, started, peakMiB(peer));
  await expectCount(db, "SELECT count(*) FROM dbos.workflow_status WHERE status = 'SUCCESS'", count);
  await stop(peer);
  return result;
}

const cases: Record<string, Case> = {
  orders: (db) => ours(db),
  "orders-sqlite": (db) => ours(db),
  dbos: (db) => dbos(db, 10),
  "dbos-64-connections": (db) => dbos(db, 64),
};
await compare(cases);

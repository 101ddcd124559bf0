// What an agent costs with nothing to do, on a new database and on one with history.
// Usage: node idle.ts [MESSAGES] [SECONDS]
import type { ChildProcess } from "node:child_process";
import { readFileSync, readdirSync } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";
import { type Database, type Engine, newDatabase, series, settle } from "./harness/databases.ts";
import { stop, until } from "./harness/processes.ts";
import { install } from "./harness/unstuck.ts";

const [messages = 500_000, seconds = 45] = process.argv.slice(2).map(Number);
const WARM_UP_MS = 12_000;

const destinations = ["invoicing", "mailer"].map((name) => `[[destination]]\nname = "${name}"\ntopics = ["${name}.*"]\nurl = "http://127.0.0.1:9"\n`);
const activities = Array.from({ length: 20 }, (_, n) => `[[activity]]\nname = "yearly-${String(n)}"\nschedule = "0 0 1 1 *"\ncommand = ["true"]\n`);

/** Sent messages, a fifth as many paid orders, and a hundredth as many resolved alerts. */
async function addHistory(db: Database): Promise<void> {
  const now = String(Date.now());
  for (const statement of [
    `INSERT INTO unstuck_outbox (topic, payload) SELECT 'invoicing.due', '{}' FROM ${series(messages)}`,
    "DELETE FROM unstuck_arrivals",
    `INSERT INTO unstuck_receipts (message_id, destination, sent_at, attempts) SELECT id, 'invoicing', ${now}, 1 FROM unstuck_outbox`,
    `UPDATE unstuck_destinations SET sent = ${String(messages)} WHERE name = 'invoicing'`,
    `INSERT INTO unstuck_orders (id, amount, currency, state, due_at) SELECT 'ord_' || i, 4200, 'usd', 'paid', NULL FROM ${series(messages / 5)}`,
    `INSERT INTO unstuck_alerts (key, public_id, incident, category, severity, title, detail, occasion, opened_at, raised_at, seen_at, resolved_at)
     SELECT 'old:' || i, 'old' || i, 0, 'outbox', 'warning', 'Old', '', 0, ${now}, ${now}, ${now}, ${now} FROM ${series(messages / 100)}`,
  ]) {
    await db.run(statement);
  }
  await settle(db);
}

/** Nanoseconds on a core, from the scheduler's own count: the usual ticks of 10 ms are too coarse. */
function processorTime({ pid }: ChildProcess): number {
  const tasks = `/proc/${String(pid)}/task`;
  return readdirSync(tasks).reduce((sum, task) => sum + parseInt(readFileSync(`${tasks}/${task}/schedstat`, "utf8")), 0);
}

function mebibytes({ pid }: ChildProcess, field: string): number {
  const kibibytes = new RegExp(`${field}:\\s+(\\d+)`).exec(readFileSync(`/proc/${String(pid)}/status`, "utf8"))?.[1];
  return Number((Number(kibibytes) / 1024).toFixed(1));
}

async function prepare(engine: Engine, history: boolean) {
  const db = await newDatabase(engine);
  const unstuck = install(db, [...destinations, ...activities].join(""));
  if (history) await addHistory(db);
  return { name: history ? `${engine}, with history` : engine, db, unstuck };
}

const cases = [];
for (const engine of ["postgres", "sqlite"] as const) cases.push(await prepare(engine, false), await prepare(engine, true));

// Idle agents do not compete, so all run at once.
const figures = await Promise.all(
  cases.map(async ({ name, db, unstuck }) => {
    const agent = unstuck.startAgent();
    await until(async () => (await db.number("SELECT count(*) FROM unstuck_health")) > 0);
    await sleep(WARM_UP_MS);
    const before = processorTime(agent);
    await sleep(seconds * 1000);
    const percent_of_a_core = Number(((processorTime(agent) - before) / seconds / 1e7).toFixed(2));
    const memory = { resident_mib: mebibytes(agent, "VmRSS"), own_mib: mebibytes(agent, "RssAnon") };
    await stop(agent);
    await db.drop();
    return [name, { percent_of_a_core, ...memory }] as const;
  }),
);
console.table(Object.fromEntries(figures));
process.exit(0);

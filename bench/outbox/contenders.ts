// How each contender is installed, filled, started and seen to be done.
import type { ChildProcess } from "node:child_process";
import { once } from "node:events";
import { join } from "node:path";
import { Logger, runMigrations } from "graphile-worker";
import { PgBoss } from "pg-boss";
import { type Database, series } from "../harness/databases.ts";
import { start } from "../harness/processes.ts";
import { install } from "../harness/unstuck.ts";

export interface Contender {
  fill(count: number, padding?: number): Promise<void>;
  /** The statement with which an application adds one message. */
  insertOne: string;
  start(): Promise<ChildProcess>;
  /** A query that gives 0 when nothing is left. */
  remaining: string;
}

const KEYS = 1000;
const payload = (padding = 200): string => `'{"order": "ord_' || i || '", "note": "${"x".repeat(padding)}"}'`;

export function outboxInsert(count: number, topic: string, key: string, padding?: number): string {
  return `INSERT INTO unstuck_outbox (topic, ordering_key, payload) SELECT '${topic}', ${key}, ${payload(padding)} FROM ${series(count)}`;
}

/** `target` is the destination's `url` or `kafka` line. Everything else is the default. */
export function unstuck(db: Database, target: string): Contender {
  const installed = install(db, `[[destination]]\nname = "receiver"\ntopics = ["*"]\n${target}`);
  return {
    fill: (count, padding) => db.run(outboxInsert(count, "order.paid", `'key_' || (i % ${String(KEYS)})`, padding)),
    insertOne: "INSERT INTO unstuck_outbox (topic, ordering_key, payload) VALUES ('order.paid', 'ord_1', '{}')",
    start: async () => installed.startAgent(),
    remaining: "SELECT backlog + coalesce((SELECT max(message_id) FROM unstuck_arrivals), 0) FROM unstuck_destinations",
  };
}

async function startPeer(name: string, db: Database, receiver: string): Promise<ChildProcess> {
  const peer = start(process.execPath, [join(import.meta.dirname, "peer.ts"), name, db.url, receiver]);
  if (peer.stdout) await once(peer.stdout, "data");
  return peer;
}

export async function graphile(db: Database, receiver: string, mode: "unordered" | "keyed" | "idle"): Promise<Contender> {
  await runMigrations({ connectionString: db.url, logger: new Logger(() => () => undefined) });
  const queue = mode === "keyed" ? `'key_' || (i % ${String(KEYS)})` : "NULL";
  const job = `ROW('deliver', (${payload()})::json, ${queue}, NULL, NULL, NULL, NULL, NULL)::graphile_worker.job_spec`;
  return {
    fill: (count) => db.run(`SELECT count(*) FROM graphile_worker.add_jobs(ARRAY(SELECT ${job} FROM ${series(count)}))`),
    insertOne: "SELECT graphile_worker.add_job('deliver', '{}')",
    start: () => startPeer(`graphile-${mode}`, db, receiver),
    remaining: "SELECT EXISTS (SELECT 1 FROM graphile_worker._private_jobs)::int",
  };
}

export async function pgBoss(db: Database, receiver: string): Promise<Omit<Contender, "insertOne">> {
  return {
    fill: async (count) => {
      const boss = await new PgBoss(db.url).start();
      await boss.createQueue("deliver");
      const jobs = Array.from({ length: count }, (_, i) => ({ data: { order: `ord_${String(i)}`, note: "x".repeat(200) } }));
      while (jobs.length > 0) await boss.insert("deliver", jobs.splice(0, 5000));
      await boss.stop({ graceful: false });
    },
    start: () => startPeer("pg-boss", db, receiver),
    remaining: "SELECT EXISTS (SELECT 1 FROM pgboss.job WHERE name = 'deliver' AND state < 'completed')::int",
  };
}

// What a steady refresh reads from a large source, by PostgreSQL's own counters.
// Usage: node bench/sources.ts [ROWS] [SECONDS] [uuid]
import { setTimeout as sleep } from "node:timers/promises";
import { newDatabase, settle } from "./harness/databases.ts";
import { peakMiB, until } from "./harness/processes.ts";
import { install } from "./harness/unstuck.ts";

const [rows = 5_000_000, seconds = 12] = process.argv.slice(2).map(Number);
const hasUuids = process.argv[4] === "uuid";
const ID = hasUuids ? "gen_random_uuid()" : "i";
const THREE_YEARS = "interval '1095 days'";

// Serial ids need only the primary key. Without them, new rows are found by the index that `doctor` asks for.
const theirs = await newDatabase("postgres");
await theirs.run(`
  CREATE UNLOGGED TABLE outbox AS SELECT ${ID} AS id, 'order.paid' AS topic, at AS created_at, at AS sent_at, 1 AS attempts
  FROM generate_series(1::bigint, ${String(rows)}) AS i,
    LATERAL (SELECT now() - interval '1 hour' - ${THREE_YEARS} * (1 - i::float8 / ${String(rows)}) AS at) AS time;
  ALTER TABLE outbox ADD PRIMARY KEY (id)`);
if (hasUuids) await theirs.run("CREATE INDEX ON outbox (created_at)");
await theirs.run("VACUUM outbox");
await settle(theirs);
let highest = rows;

async function addUnsent(count: number): Promise<void> {
  await theirs.run(`INSERT INTO outbox SELECT ${ID}, 'order.paid', now(), NULL, 0
    FROM generate_series(${String(highest + 1)}, ${String((highest += count))}) AS i`);
}

/** A busy backend reports its counts about once a second. */
async function counters(): Promise<{ rows: number; pages: number; scans: number; refreshes: number }> {
  const of = (sum: string, view: string) => theirs.number(`SELECT sum(${sum}) FROM ${view} WHERE relname = 'outbox'`);
  return {
    rows: (await of("seq_tup_read", "pg_stat_user_tables")) + (await of("idx_tup_read", "pg_stat_user_indexes")),
    pages: await of("heap_blks_read + heap_blks_hit + idx_blks_read + idx_blks_hit", "pg_statio_user_tables"),
    scans: await of("seq_scan", "pg_stat_user_tables"),
    refreshes: await ours.number("SELECT count(*) FROM refreshes"),
  };
}

const ours = await newDatabase("sqlite");
const unstuck = install(
  ours,
  `[[source]]
  name = "shop"
  database = "${theirs.url}"
  kind = "messages"
  table = "outbox"
  refresh_every = "500ms"
  timeout = "2m"
  columns = { id = "id", topic = "topic", created_at = "created_at", done_at = "sent_at", attempts = "attempts" }`,
);
await ours.run(`CREATE TABLE refreshes (at); CREATE TRIGGER count_refreshes AFTER UPDATE OF read_at ON unstuck_sources
  BEGIN INSERT INTO refreshes VALUES (NEW.read_at); END`);

const results: Record<string, Record<string, number>> = {};

/** Notes what the source gave while `wait` lasted: for each refresh, or in all. */
async function measure(name: string, wait: () => Promise<unknown>, inAll = false): Promise<void> {
  const before = await counters();
  await wait();
  const after = await counters();
  const refreshes = after.refreshes - before.refreshes;
  const each = (figure: "rows" | "pages") => Math.round((after[figure] - before[figure]) / (inAll ? 1 : refreshes));
  results[name] = { refreshes, rows: each("rows"), pages: each("pages"), table_scans: after.scans - before.scans };
}

// Or the seeding's own reads would count towards the first load.
await theirs.run("SELECT pg_stat_force_next_flush()");
const [started, loaded] = [performance.now(), Promise.withResolvers<number>()];
const loading = measure("first load, in all", () => loaded.promise.then(() => sleep(2000)), true);
const agent = unstuck.startAgent();
await until(async () => (await ours.number("SELECT count(*) FROM refreshes")) > 0);
loaded.resolve((performance.now() - started) / 1000);
await loading;

/** A slow machine makes the agent rest for longer, so this also waits for a few refreshes. */
async function aWhile(): Promise<void> {
  const count = () => ours.number("SELECT count(*) FROM refreshes");
  const before = await count();
  await sleep(seconds * 1000);
  await until(async () => (await count()) >= before + 5);
}

await measure("idle, each refresh", aWhile);
for (const unsent of [100, 10_000]) {
  await addUnsent(unsent - (highest - rows));
  await until(async () => (await ours.number("SELECT unfinished FROM unstuck_sources")) === unsent);
  await sleep(2000);
  await measure(`${String(unsent)} unsent, each refresh`, aWhile);
}
console.log(`${rows.toLocaleString("en")} rows, first loaded in ${(await loaded.promise).toFixed(1)} s, with a peak of ${String(peakMiB(agent))} MiB`);
console.table(results);
process.exit(0);

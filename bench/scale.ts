// Reads and commands through HTTP, the command line and the window, over a long history under write load.
// Usage: node scale.ts [ROUNDS] [CASE...]
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { type Case, type Figures, compare, medians } from "./harness/cases.ts";
import type { Database } from "./harness/databases.ts";
import { newFolder, percentile, start, stop } from "./harness/processes.ts";
import { startReceiver } from "./harness/receiver.ts";
import { type Ask, type Question, serve } from "./harness/server.ts";
import { install } from "./harness/unstuck.ts";
import { timeWindow } from "./harness/window.ts";
import { questions } from "./scale/questions.ts";
import { LOCKED, sections, seed, sizeFor } from "./scale/seed.ts";

const receiver = await startReceiver();

const COUNT_BY_STATE = [
  `SELECT count(*), coalesce(d.state, 'sent') FROM unstuck_outbox o LEFT JOIN unstuck_deliveries d ON d.message_id = o.id GROUP BY 2`,
  "SELECT count(*), state FROM unstuck_orders GROUP BY 2",
];
/** The least that any such count could cost: each table by itself, through its narrowest index. */
const BARE_COUNT = ["SELECT count(*) FROM unstuck_receipts", "SELECT count(*), state FROM unstuck_deliveries GROUP BY 2", COUNT_BY_STATE[1]];

const COMMAND_LINES = [
  ["attention"],
  ["list", "messages"],
  ["search", "ord_77"],
  ["support", "c77@example.com"],
  ["show", "order", "ord_77"],
  ["note", "order", "ord_77", "Seen"],
];

async function times(count: number, work: () => unknown): Promise<number[]> {
  const taken = [];
  for (let round = 0; round < count; round++) {
    const started = performance.now();
    await work();
    taken.push(Number((performance.now() - started).toFixed(1)));
    await sleep(10);
  }
  return taken;
}

/** From an order's commit until the overview counts it. */
async function lag(db: Database, ask: Ask): Promise<number> {
  await db.run("INSERT INTO unstuck_orders (id, amount, currency, state, due_at) VALUES ('probe', 1, 'usd', 'compensated', NULL)");
  const isCounted = async (): Promise<boolean> => {
    const { data } = JSON.parse(await ask({ type: "overview" })) as { data: { counts: { states: { state: string; count: number }[] }[] } };
    return data.counts.some(({ states }) => states.some(({ state, count }) => state === "compensated" && count === 1));
  };
  const [taken] = await times(1, async () => {
    while (!(await isCounted())) await sleep(5);
  });
  return taken;
}

async function measure(db: Database, messages: number): Promise<Figures> {
  const size = sizeFor(messages);
  const unstuck = install(db, `[agent]\nstart_with_window = false\n${sections(receiver)}`);
  await seed(db, size);
  const some = Array.from({ length: 500 }, () => Math.ceil(Math.random() * size.messages));
  const messageIds = (await db.column(`SELECT public_id FROM unstuck_outbox WHERE id IN (${some.join()})`)).map(String);
  const server = await serve(unstuck);
  const ask = server.as("admin");
  const load = start(process.execPath, ["--no-warnings", join(import.meta.dirname, "scale", "load.ts"), db.url]);
  await sleep(3000);

  const figures: Figures = {};
  for (const [name, statements] of Object.entries({ count_by_state_ms: COUNT_BY_STATE, bare_count_ms: BARE_COUNT })) {
    const counting = async (): Promise<void> => {
      for (const statement of statements) await db.column(statement);
    };
    figures[name] = percentile(await times(3, counting), 0.5);
  }
  let asked = 0;
  for (const [name, question] of Object.entries(questions(size, messageIds))) {
    // The server shares its answers to equal requests. An extra field makes each one reach the database.
    const taken = await times(100, () => ask({ ...question(), nonce: asked++ }));
    if (name === "overview") figures.overview_p50_ms = percentile(taken, 0.5);
    figures[`${name}_p95_ms`] = percentile(taken, 0.95);
  }
  figures.overview_lag_ms = await lag(db, ask);
  const note = (): Question => ({ type: "command", key: crypto.randomUUID(), verb: "note", kind: "order", id: "ord_77", reason: "Seen" });
  figures.command_p95_ms = percentile(await times(100, () => ask(note())), 0.95);
  for (const command of COMMAND_LINES) {
    figures[`cli_${command[0]}_ms`] = percentile(await times(10, () => unstuck.json(...command)), 0.5);
  }
  const [home, visits] = [newFolder(), [] as Figures[]];
  figures.window_first_ever_paint_ms = (await timeWindow(unstuck.config, home)).first_paint;
  for (let round = 0; round < 3; round++) visits.push(await timeWindow(unstuck.config, home));
  for (const [name, ms] of Object.entries(medians(visits))) figures[`window_${name}_ms`] = ms;

  let bulk = { id: "", facts: { applied: 0 } };
  [figures.bulk_preview_ms] = await times(1, () => {
    bulk = unstuck.json("retry", "messages", "--state", "stuck", "--cause", LOCKED, "--dry-run") as typeof bulk;
  });
  [figures.bulk_retry_ms] = await times(1, () => {
    bulk = unstuck.json("confirm", "bulk", bulk.id, "--reason", "Benchmark", "--yes") as typeof bulk;
  });
  figures.bulk_retried = bulk.facts.applied;
  await Promise.all([stop(load), stop(server.process)]);
  return figures;
}

const [small, large] = [500_000, 5_000_000].map((messages): Case => (db) => measure(db, messages));
await compare({ small, "small-sqlite": small, large, "large-sqlite": large }, 1);

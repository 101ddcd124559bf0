// Windows polling one server, each as the real one does on its screen. Usage: node server.ts [WINDOWS] [SECONDS] [MESSAGES] [ENGINE]
import { loadavg } from "node:os";
import { setTimeout as sleep } from "node:timers/promises";
import { newDatabase } from "./harness/databases.ts";
import { peakMiB, percentile, stop } from "./harness/processes.ts";
import { startReceiver } from "./harness/receiver.ts";
import { type Ask, type Question, list, serve } from "./harness/server.ts";
import { install } from "./harness/unstuck.ts";
import { sections, seed, sizeFor } from "./scale/seed.ts";

const [windows, seconds, messages] = [100, 60, 1_000_000].map((usual, at) => Number(process.argv[at + 2] ?? usual));
const REFRESH_MS = 1000;
const WARM_UP_MS = 3000;
const COMMAND_EVERY_MS = 30_000;
const ROLES = ["support", "on-call", "viewer", "admin"];

/** What each screen polls, besides the frame's two. A window with an item open has one of its own, which nobody shares. */
const SCREENS: ((order: string) => Question[])[] = [
  () => [{ type: "attention" }, list("bulk", { state: "running", limit: 5 }), { type: "commands", query: { limit: 5 } }],
  () => [list("message", { state: "stuck" })],
  (id) => [list("order", { limit: 1 }), { type: "show", kind: "order", id }, { type: "find", kind: "order", ids: [id] }],
  () => [list("payment")],
  () => [{ type: "timeline", seconds_back: 69_120, seconds_ahead: 17_280, activities: { limit: 25 } }],
];

const db = await newDatabase(process.argv[5] === "sqlite" ? "sqlite" : "postgres");
const unstuck = install(db, sections(await startReceiver()));
const size = sizeFor(messages);
await seed(db, size);
const server = await serve(unstuck);
const people = Array.from({ length: windows }, (_, n) => ROLES[n % ROLES.length]).map((role) => ({ role, ask: server.as(role) }));

const times = new Map<string, number[]>();
const measureFrom = performance.now() + WARM_UP_MS;
const end = measureFrom + seconds * 1000;

/** The window waits its interval after each answer, as this does. */
async function repeat(ask: Ask, everyMs: number, question: () => Question): Promise<void> {
  while (performance.now() < end) {
    const [asked, started] = [question(), performance.now()];
    await ask(asked);
    const name = asked.type === "list" ? `list ${String(asked.kind)}` : asked.type;
    for (const each of started < measureFrom ? [] : asked.type === "command" ? [name] : [name, "all reads"]) {
      times.set(each, times.get(each) ?? []).get(each)?.push(performance.now() - started);
    }
    await sleep(Math.min(everyMs, end - performance.now() + 1));
  }
}

await Promise.all(
  people.map(async ({ role, ask }, n) => {
    const order = `ord_${String(size.orders - n)}`;
    const note = (): Question => ({ type: "command", key: crypto.randomUUID(), verb: "note", kind: "order", id: order, reason: "Seen" });
    await sleep((n * REFRESH_MS) / windows);
    const polled: Question[] = [{ type: "situation" }, { type: "overview" }, ...SCREENS[n % SCREENS.length](order)];
    const noting = role === "viewer" ? null : sleep((n * COMMAND_EVERY_MS) / windows).then(() => repeat(ask, COMMAND_EVERY_MS, note));
    await Promise.all([noting, ...polled.map((question) => repeat(ask, REFRESH_MS, () => question))]);
  }),
);

const figures = (ms: number[]): Record<string, number> => ({
  per_second: Math.round(ms.length / seconds),
  ...Object.fromEntries([0.5, 0.95, 0.99].map((share) => [`p${String(share * 100)}_ms`, Number(percentile(ms, share).toFixed(1))])),
});
console.table(Object.fromEntries([...times].sort().map(([name, ms]) => [name, figures(ms)])));
console.log({ windows, messages, server_peak_mib: peakMiB(server.process), load_average: loadavg()[0] });
await stop(server.process);
await db.drop();
process.exit(0);

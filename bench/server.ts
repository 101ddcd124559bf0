// Windows polling one server, each as the real one does on its screen. Usage: node server.ts [WINDOWS] [SECONDS] [MESSAGES] [ENGINE]
import { once } from "node:events";
import { Agent, request } from "node:http";
import { loadavg } from "node:os";
import { setTimeout as sleep } from "node:timers/promises";
import { newDatabase } from "./harness/databases.ts";
import { peakMiB, percentile, start, stop } from "./harness/processes.ts";
import { startReceiver } from "./harness/receiver.ts";
import { install, program } from "./harness/unstuck.ts";
import { seed, sizeFor } from "./scale/seed.ts";

const [windows, seconds, messages] = [100, 60, 1_000_000].map((usual, at) => Number(process.argv[at + 2] ?? usual));
const REFRESH_MS = 1000;
const WARM_UP_MS = 3000;
const COMMAND_EVERY_MS = 30_000;
const ROLES = ["support", "on-call", "viewer", "admin"];

type Question = Record<string, unknown> & { type: string };

const list = (kind: string, query: object = {}): Question => ({ type: "list", kind, query });

/** What each screen polls, besides the frame's two. A window with an item open has one of its own, which nobody shares. */
const SCREENS: ((order: string) => Question[])[] = [
  () => [{ type: "attention" }, list("bulk", { state: "running", limit: 5 }), { type: "commands", query: { limit: 5 } }],
  () => [list("message", { state: "stuck" })],
  (id) => [list("order", { limit: 1 }), { type: "show", kind: "order", id }, { type: "find", kind: "order", ids: [id] }],
  () => [list("payment")],
  () => [{ type: "timeline", seconds_back: 69_120, seconds_ahead: 17_280, activities: { limit: 25 } }],
];

const db = await newDatabase(process.argv[5] === "sqlite" ? "sqlite" : "postgres");
const destination = `[[destination]]\nname = "invoicing"\ntopics = ["order.*"]\nurl = "${await startReceiver()}"\n`;
const activities = Array.from({ length: 20 }, (_, n) => `[[activity]]\nname = "job-${String(n)}"\nschedule = "${String(n)} * * * *"\ncommand = ["true"]\n`);
const unstuck = install(db, destination + activities.join(""));
const size = sizeFor(messages);
await seed(db, size);
const people = Array.from({ length: windows }, (_, n) => {
  const role = ROLES[n % ROLES.length];
  return { role, ...(unstuck.json("token", "create", `person-${String(n)}`, "--role", role) as { token: string }) };
});

const server = start(program, ["--config", unstuck.config, "serve", "--listen", "127.0.0.1:0"], { env: { ...process.env, UNSTUCK_LOG: "warn" } });
if (!server.stdout) throw new Error("The server has no output");
const address = /http\S+/.exec(String(await once(server.stdout, "data")))?.[0] ?? "";

/** Resolves once the whole answer has arrived. Anything but a 200 ends the benchmark. */
function ask(agent: Agent, token: string, question: Question): Promise<void> {
  return new Promise((resolve, reject) => {
    const sending = request(`${address}/api`, { method: "POST", agent, headers: { authorization: `Bearer ${token}` } }, (reply) => {
      if (reply.statusCode !== 200) reject(new Error(`${question.type} was answered with ${String(reply.statusCode)}`));
      reply.on("end", resolve).resume();
    });
    sending.on("error", reject).end(JSON.stringify(question));
  });
}

const times = new Map<string, number[]>();
const measureFrom = performance.now() + WARM_UP_MS;
const end = measureFrom + seconds * 1000;

/** The window waits its interval after each answer, as this does. */
async function repeat(agent: Agent, token: string, everyMs: number, question: () => Question): Promise<void> {
  while (performance.now() < end) {
    const [asked, started] = [question(), performance.now()];
    await ask(agent, token, asked);
    const name = asked.type === "list" ? `list ${String(asked.kind)}` : asked.type;
    for (const each of started < measureFrom ? [] : asked.type === "command" ? [name] : [name, "all reads"]) {
      times.set(each, times.get(each) ?? []).get(each)?.push(performance.now() - started);
    }
    await sleep(Math.min(everyMs, end - performance.now() + 1));
  }
}

await Promise.all(
  people.map(async ({ role, token }, n) => {
    // A browser opens at most six connections to one host.
    const agent = new Agent({ keepAlive: true, maxSockets: 6 });
    const order = `ord_${String(size.orders - n)}`;
    const note = (): Question => ({ type: "command", key: crypto.randomUUID(), verb: "note", kind: "order", id: order, reason: "Seen" });
    await sleep((n * REFRESH_MS) / windows);
    const polled: Question[] = [{ type: "situation" }, { type: "overview" }, ...SCREENS[n % SCREENS.length](order)];
    const noting = role === "viewer" ? null : sleep((n * COMMAND_EVERY_MS) / windows).then(() => repeat(agent, token, COMMAND_EVERY_MS, note));
    await Promise.all([noting, ...polled.map((question) => repeat(agent, token, REFRESH_MS, () => question))]);
  }),
);

const figures = (ms: number[]): Record<string, number> => ({
  per_second: Math.round(ms.length / seconds),
  ...Object.fromEntries([0.5, 0.95, 0.99].map((share) => [`p${String(share * 100)}_ms`, Number(percentile(ms, share).toFixed(1))])),
});
console.table(Object.fromEntries([...times].sort().map(([name, ms]) => [name, figures(ms)])));
console.log({ windows, messages, server_peak_mib: peakMiB(server), load_average: loadavg()[0] });
await stop(server);
await db.drop();
process.exit(0);

// The outbox beside its peers. Usage: node outbox.ts [ROUNDS] [CASE...]
import { once } from "node:events";
import { type RequestListener, createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { setTimeout as sleep } from "node:timers/promises";
import { type Case, type Figures, compare } from "./harness/cases.ts";
import { type Database, settle } from "./harness/databases.ts";
import { peakMiB, percentile, start, stop, until } from "./harness/processes.ts";
import { startReceiver } from "./harness/receiver.ts";
import { type Contender, graphile, outboxInsert, pgBoss, unstuck } from "./outbox/contenders.ts";

const COUNT = 100_000;
const receiver = await startReceiver();
const ours = (db: Database, url = receiver): Contender => unstuck(db, `url = "${url}"`);

/** The clock runs from the worker's start until the database shows no more than `left`. */
async function drain(db: Database, contender: Omit<Contender, "insertOne">, count = COUNT, padding?: number, left = 0): Promise<Figures> {
  await contender.fill(count, padding);
  await settle(db);
  const worker = await contender.start();
  const started = performance.now();
  await until(async () => (await db.number(contender.remaining)) <= left);
  const figures = { per_second: Math.round((count / (performance.now() - started)) * 1000), peak_mib: peakMiB(worker) };
  await stop(worker);
  return figures;
}

async function behindFailingKey(db: Database): Promise<Figures> {
  const contender = ours(db);
  await db.run(outboxInsert(COUNT + 1, "poison", "'failing'"));
  const agent = await contender.start();
  await until(async () => (await db.number("SELECT count(*) FROM unstuck_deliveries WHERE state <> 'pending'")) > COUNT, 500);
  await stop(agent);
  return drain(db, contender, COUNT, undefined, COUNT + 1);
}

async function afterHistory(db: Database): Promise<Figures> {
  const contender = ours(db);
  await drain(db, contender, 5_000_000);
  // Years of history would have been vacuumed as they went by.
  if (db.engine === "postgres") await db.run("VACUUM");
  return drain(db, contender);
}

async function ownReceiver(listener: RequestListener): Promise<string> {
  const server = createServer(listener).listen(0, "127.0.0.1");
  await once(server, "listening");
  return `http://127.0.0.1:${String((server.address() as AddressInfo).port)}/`;
}

async function slowReceiver(db: Database): Promise<Figures> {
  return drain(db, ours(db, await ownReceiver((_, reply) => setTimeout(() => reply.writeHead(204).end(), 50))), 10_000);
}

/** kcat hosts librdkafka's mock broker, which speaks the wire protocol and keeps records in memory. */
async function kafka(db: Database): Promise<Figures> {
  const options = ["-b", "unused", "-X", "test.mock.num.brokers=1", "-P", "-t", "unused"];
  const broker = start("kcat", options, { stdio: ["pipe", "ignore", "pipe"] });
  let said = "";
  broker.stderr?.on("data", (chunk: Buffer) => (said += chunk.toString()));
  const address = (): string | undefined => /127\.0\.0\.1:\d+/.exec(said)?.[0];
  await until(async () => address() !== undefined);
  const figures = await drain(db, unstuck(db, `kafka = { brokers = "${address() ?? ""}" }`));
  broker.kill("SIGKILL");
  return figures;
}

async function latency(db: Database, make: (url: string) => Contender | Promise<Contender>): Promise<Figures> {
  let arrived = (): void => undefined;
  const contender = await make(await ownReceiver((_, reply) => (arrived(), reply.writeHead(204).end())));
  const worker = await contender.start();
  await sleep(1500);
  const [inserts, deliveries]: number[][] = [[], []];
  for (let round = 0; round < 500; round++) {
    await sleep(10);
    const started = performance.now();
    const delivery = new Promise<void>((done) => (arrived = done)).then(() => deliveries.push(performance.now() - started));
    await db.run(contender.insertOne);
    inserts.push(performance.now() - started);
    await delivery;
  }
  await stop(worker);
  const ms = (times: number[], share: number): number => Number(percentile(times, share).toFixed(2));
  return { insert_ms: ms(inserts, 0.5), delivery_ms: ms(deliveries, 0.5), delivery_p99_ms: ms(deliveries, 0.99) };
}

const cases: Record<string, Case> = {
  drain: (db) => drain(db, ours(db)),
  "drain-sqlite": (db) => drain(db, ours(db)),
  "pg-boss": async (db) => drain(db, await pgBoss(db, receiver)),
  graphile: async (db) => drain(db, await graphile(db, receiver, "unordered")),
  "graphile-keyed": async (db) => drain(db, await graphile(db, receiver, "keyed")),
  backlog: (db) => drain(db, ours(db), 1_000_000),
  "backlog-sqlite": (db) => drain(db, ours(db), 1_000_000),
  history: afterHistory,
  held: behindFailingKey,
  "held-sqlite": behindFailingKey,
  "slow-receiver": slowReceiver,
  "large-payloads": (db) => drain(db, ours(db), 10_000, 65_500),
  kafka,
  latency: (db) => latency(db, (url) => ours(db, url)),
  "latency-sqlite": (db) => latency(db, (url) => ours(db, url)),
  "graphile-latency": (db) => latency(db, (url) => graphile(db, url, "idle")),
};

await compare(cases);

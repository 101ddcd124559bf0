// How late attempts start, how soon a backup takes over, and what an idle agent costs.
// Usage: [DURATION=60] node schedule.ts [ROUNDS] [CASE...]
import type { ChildProcess } from "node:child_process";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { type Case, type Figures, compare } from "./harness/cases.ts";
import type { Database } from "./harness/databases.ts";
import { newFolder, peakMiB, percentile, stop, until } from "./harness/processes.ts";
import { install } from "./harness/unstuck.ts";

const SECONDS = Number(process.env.DURATION ?? 60);
const [ACTIVITIES, PER_SECOND] = [10_000, 100];
const NOT_SOON = "0 0 29 2 *";

const activity = (name: string, schedule: string, command: string[]): string =>
  `[[activity]]\nname = "${name}"\nschedule = "${schedule}"\ncommand = ${JSON.stringify(command)}\nretry = {}\n`;
const several = (count: number, make: (n: number) => string): string => Array.from({ length: count }, (_, n) => make(n)).join("");
const joined = (db: Database, agents: number): Promise<void> =>
  until(async () => (await db.number("SELECT count(*) FROM unstuck_agents")) === agents);

function cpuSeconds(child: ChildProcess): number {
  const [user, system] = readFileSync(`/proc/${String(child.pid)}/stat`, "utf8").split(" ").slice(13, 15);
  return (Number(user) + Number(system)) / 100;
}

/** The share of one core that the agent itself uses over the run, without its commands. */
async function watch(agent: ChildProcess): Promise<Figures> {
  const before = cpuSeconds(agent);
  await sleep(SECONDS * 1000);
  return { cpu_percent: Number((((cpuSeconds(agent) - before) / SECONDS) * 100).toFixed(2)), peak_mib: peakMiB(agent) };
}

/** Each second of two minutes has its own 100 activities, some of them in both. The job notes the time itself. */
async function load(db: Database, agentCount: number): Promise<Figures> {
  const log = join(newFolder(), "starts");
  const job = ["bash", "-c", `echo $UNSTUCK_ACTIVITY $UNSTUCK_SCHEDULED_AT $EPOCHREALTIME >> ${log}`];
  const schedule = (n: number): string => {
    const slot = Math.floor(n / PER_SECOND);
    const minutes = slot < 20 ? "*" : slot < 60 ? "0-58/2" : "1-59/2";
    return `${String(slot < 60 ? slot : slot - 40)} ${minutes} * * * *`;
  };
  const unstuck = install(db, several(ACTIVITIES, (n) => activity(`job-${String(n)}`, schedule(n), job)));
  const agents = Array.from({ length: agentCount }, () => unstuck.startAgent({ LC_ALL: "C" }));
  await joined(db, agentCount);
  await sleep(5000);
  const from = Math.ceil(Date.now() / 1000) * 1000;
  const cost = await watch(agents[0]);
  await sleep(10_000);
  await Promise.all(agents.map(stop));

  const lines = readFileSync(log, "utf8").trim().split("\n").map((line) => line.split(" "));
  const starts = lines.filter(([, due]) => Date.parse(due) >= from && Date.parse(due) < from + SECONDS * 1000);
  const distinct = new Set(starts.map(([name, due]) => name + due)).size;
  const late = starts.map(([, due, started]) => Math.round(Number(started) * 1000 - Date.parse(due)));
  const lateness = { p50_ms: percentile(late, 0.5), p99_ms: percentile(late, 0.99), max_ms: percentile(late, 1) };
  return { ...lateness, missing: SECONDS * PER_SECOND - distinct, repeated: starts.length - distinct, ...cost };
}

/** From SIGKILL of the agent that runs a job until the backup's attempt starts: the worst of five. */
async function takeover(db: Database): Promise<Figures> {
  const unstuck = install(db, activity("job", NOT_SOON, ["sleep", "600"]));
  const attempt = (n: number): Promise<void> => until(async () => (await db.number("SELECT max(attempts) FROM unstuck_runs")) === n, 10);
  let primary = unstuck.startAgent();
  unstuck.json("trigger", "job");
  await attempt(1);
  const times: number[] = [];
  for (let n = 2; n <= 6; n++) {
    const backup = unstuck.startAgent();
    await joined(db, n);
    await sleep(n * 300);
    const killed = performance.now();
    primary.kill("SIGKILL");
    await attempt(n);
    times.push(Math.round(performance.now() - killed));
    primary = backup;
  }
  await stop(primary);
  return { max_ms: Math.max(...times) };
}

async function idle(db: Database, count: number): Promise<Figures> {
  const agent = install(db, several(count, (n) => activity(`job-${String(n)}`, NOT_SOON, ["true"]))).startAgent();
  await joined(db, 1);
  await sleep(3000);
  const figures = await watch(agent);
  await stop(agent);
  return figures;
}

const cases: Record<string, Case> = {
  load: (db) => load(db, 1),
  "load-three-agents": (db) => load(db, 3),
  takeover,
  idle: (db) => idle(db, 20),
  "idle-10000": (db) => idle(db, ACTIVITIES),
};

await compare(Object.fromEntries(Object.entries(cases).flatMap(([name, run]) => [[name, run], [`${name}-sqlite`, run]])), 1);

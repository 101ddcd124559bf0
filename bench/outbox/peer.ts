// One peer's worker, in a process of its own: node peer.ts NAME DATABASE_URL RECEIVER_URL
// It prints "ready" when its code is loaded, so that only its work is timed.
import { Logger, run } from "graphile-worker";
import { PgBoss } from "pg-boss";
import { poster } from "../harness/poster.ts";

const [peer, connectionString, receiver] = process.argv.slice(2);
const post = poster(receiver);

console.log("ready");
if (peer === "pg-boss") {
  const boss = await new PgBoss(connectionString).start();
  const tuning = { batchSize: 1000, burstWhenBatchFull: true, pollingIntervalSeconds: 0.5, localConcurrency: 3 };
  await boss.work("deliver", tuning, (jobs) => Promise.all(jobs.map((job) => post(job.data))));
} else {
  // Batching is fastest for a backlog, and a few plain workers are quickest for a single job.
  const batching = { localQueue: { size: 2000 }, completeJobBatchDelay: 0, failJobBatchDelay: 0 };
  const tuning = peer === "graphile-idle" ? { concurrency: 4 } : { concurrency: 64, preset: { worker: batching } };
  await run({ connectionString, taskList: { deliver: post }, logger: new Logger(() => () => undefined), ...tuning });
}

// DBOS in a process of its own: node dbos.ts DATABASE_URL RECEIVER_URL COUNT CONNECTIONS
// It prints a line when it has launched and another when it has finished, so that only its work is timed.
import { DBOS } from "@dbos-inc/dbos-sdk";
import { poster } from "../harness/poster.ts";

const [systemDatabaseUrl, receiver, count, connections] = process.argv.slice(2);
const post = poster(receiver);

async function threeSteps(order: number): Promise<void> {
  for (const step of ["reserve", "charge", "ship"]) {
    await DBOS.runStep(() => post({ order_id: `ord_${String(order)}`, step }), { name: step });
  }
}

const workflow = DBOS.registerWorkflow(threeSteps, { name: "order" });
DBOS.setConfig({ name: "bench", systemDatabaseUrl, systemDatabasePoolSize: Number(connections), logLevel: "error" });
await DBOS.launch();

console.log("launched");
const orders = Array.from({ length: Number(count) }).keys();
await Promise.all(
  Array.from({ length: 64 }, async () => {
    for (const order of orders) await workflow(order);
  }),
);
console.log("finished");
// It stays until it is stopped, so that its peak memory can be read.
process.stdin.resume();

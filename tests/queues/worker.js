// A real worker of the queue named by the first argument, with one job that fails once and then works.
// It prints a line for each attempt.
const [queue, connectionString] = process.argv.slice(2);

let attempts = 0;

/** @returns {Promise<void>} */
async function sendInvoice() {
  console.log("attempt");
  if (++attempts === 1) throw new Error("The mail server refused invoice 1042");
}

if (queue === "graphile-worker") {
  const { Logger, run } = await import(queue);
  const logger = new Logger(() => () => {});
  const runner = await run({ connectionString, logger, pollInterval: 200, taskList: { invoice: sendInvoice } });
  await runner.addJob("invoice", {}, { maxAttempts: 1 });
  await runner.addJob("invoice", {}, { runAt: new Date(Date.now() + 86_400_000) });
} else {
  const library = await import(queue);
  const boss = new (library.PgBoss ?? library.default)(connectionString);
  await boss.start();
  await boss.createQueue("invoice");
  await boss.send("invoice", {}, { retryLimit: 0 });
  await boss.send("invoice", {}, { startAfter: 86_400 });
  await boss.work("invoice", { pollingIntervalSeconds: 0.5 }, sendInvoice);
}

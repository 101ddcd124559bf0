// Runs the cases that the command line names, for as many rounds as it says, and prints their medians.
import { loadavg } from "node:os";
import { type Database, newDatabase } from "./databases.ts";
import { percentile } from "./processes.ts";

export type Figures = Record<string, number>;
export type Case = (db: Database) => Promise<Figures>;

export const medians = (runs: Figures[]): Figures =>
  Object.fromEntries(Object.keys(runs[0]).map((figure) => [figure, percentile(runs.map((run) => run[figure]), 0.5)]));

/** A case whose name ends in `-sqlite` runs there. */
export async function compare(cases: Record<string, Case>, usualRounds = 3): Promise<never> {
  const [rounds = usualRounds, ...named] = process.argv.slice(2);
  const results = new Map((named.length > 0 ? named : Object.keys(cases)).map((name) => [name, [] as Figures[]]));
  // Cases take turns, so that a slow minute of the machine falls on all of them.
  for (let round = 0; round < Number(rounds); round++) {
    for (const [name, figures] of results) {
      const db = await newDatabase(name.endsWith("-sqlite") ? "sqlite" : "postgres");
      figures.push({ ...(await cases[name](db)), load_average: loadavg()[0] });
      console.error(name, figures.at(-1));
      await db.drop();
    }
  }
  console.table(Object.fromEntries([...results].map(([name, runs]) => [name, medians(runs)])));
  process.exit(0);
}

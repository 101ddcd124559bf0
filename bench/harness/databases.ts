// Fresh databases, with their default durability.
import { join } from "node:path";
import { DatabaseSync } from "node:sqlite";
import pg from "pg";
import { firstLine, freePort, newFolder, root, start } from "./processes.ts";

export type Engine = "postgres" | "sqlite";

export interface Database {
  engine: Engine;
  url: string;
  run(sql: string): Promise<void>;
  /** The first column of the first row. */
  number(sql: string): Promise<number>;
  /** The first column of every row. */
  column(sql: string): Promise<unknown[]>;
  drop(): Promise<void>;
}

let server: Promise<string> | undefined;
let databases = 0;

async function startPostgres(): Promise<string> {
  const port = String(await freePort());
  await firstLine(start(join(root, "tools", "scratch-postgres"), [port]));
  return `postgres://postgres@127.0.0.1:${port}`;
}

async function connect(url: string): Promise<pg.Client> {
  const client = new pg.Client(url);
  await client.connect();
  return client;
}

export async function newDatabase(engine: Engine): Promise<Database> {
  if (engine === "sqlite") {
    const path = join(newFolder(), "bench.db");
    const file = new DatabaseSync(path, { timeout: 10_000 });
    return {
      engine,
      url: `sqlite://${path}`,
      run: async (sql) => file.exec(sql),
      number: async (sql) => Number(Object.values(file.prepare(sql).get() ?? {})[0]),
      column: async (sql) => file.prepare(sql).all().map((row) => Object.values(row)[0]),
      drop: async () => file.close(),
    };
  }
  const origin = await (server ??= startPostgres());
  const name = `bench_${String(++databases)}`;
  const admin = await connect(`${origin}/postgres`);
  await admin.query(`CREATE DATABASE ${name}`);
  const client = await connect(`${origin}/${name}`);
  return {
    engine,
    url: `${origin}/${name}`,
    run: async (sql) => void (await client.query(sql)),
    number: async (sql) => Number((await client.query<unknown[]>({ text: sql, rowMode: "array" })).rows[0]?.[0]),
    column: async (sql) => (await client.query<unknown[]>({ text: sql, rowMode: "array" })).rows.map((row) => row[0]),
    drop: async () => {
      await client.end();
      await admin.query(`DROP DATABASE ${name} WITH (FORCE)`);
      await admin.end();
    },
  };
}

/** A table `n` whose column `i` runs from 1 to `count`, on either engine. */
export function series(count: number): string {
  return `(WITH RECURSIVE s(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM s WHERE i < ${String(count)}) SELECT i FROM s) AS n`;
}

/** Lets the loading settle, so that its writes are not charged to the run. */
export async function settle(db: Database): Promise<void> {
  for (const sql of db.engine === "postgres" ? ["ANALYZE", "CHECKPOINT"] : ["PRAGMA wal_checkpoint(TRUNCATE)"]) await db.run(sql);
}

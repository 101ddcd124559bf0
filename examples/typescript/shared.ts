// What a web framework would give the examples.

import { createServer, type IncomingMessage } from "node:http";
import type { AddressInfo } from "node:net";
import { text } from "node:stream/consumers";
import pg from "pg";

export function setting(name: string): string {
  const value = process.env[name];
  if (!value) throw new Error(`Set ${name}`);
  return value;
}

export function connect(): pg.Pool {
  // A connection that breaks, idle or in use, must not end the process.
  return new pg.Pool({ connectionString: setting("DATABASE_URL") })
    .on("error", console.error)
    .on("connect", (client) => client.on("error", console.error));
}

export async function transaction(pool: pg.Pool, work: (db: pg.PoolClient) => Promise<void>): Promise<void> {
  const db = await pool.connect();
  try {
    await db.query("BEGIN");
    await work(db);
    await db.query("COMMIT");
    db.release();
  } catch (error) {
    // Closing the connection rolls back, even where a ROLLBACK would fail.
    db.release(true);
    throw error;
  }
}

export type Reply = [status: number, body?: object];

export function serve(
  port: number,
  handle: (request: IncomingMessage, body: string) => Promise<Reply>,
): void {
  const server = createServer(async (request, response) => {
    const [status, body] = await text(request)
      .then((body) => handle(request, body))
      .catch((error: unknown): Reply => {
        console.error(error);
        return [503, { status: "unknown" }];
      });
    response.writeHead(status, { "content-type": "application/json" }).end(JSON.stringify(body));
  });
  server.listen(Number(process.env.PORT ?? port), "127.0.0.1", () => {
    console.error(`Running on http://127.0.0.1:${(server.address() as AddressInfo).port}`);
  });
}

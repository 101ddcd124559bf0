// `unstuck serve` on loopback, and people who ask it things.
import type { ChildProcess } from "node:child_process";
import { Agent, request } from "node:http";
import { text } from "node:stream/consumers";
import { firstLine, start } from "./processes.ts";
import { type Unstuck, program } from "./unstuck.ts";

export type Question = Record<string, unknown> & { type: string };
/** Resolves with the answer's text, once all of it has arrived. Anything but a 200 ends the benchmark. */
export type Ask = (question: Question) => Promise<string>;

export interface Server {
  process: ChildProcess;
  /** A new person, with a token and connections of their own. */
  as(role: string): Ask;
}

export async function serve(unstuck: Unstuck): Promise<Server> {
  const env = { ...process.env, UNSTUCK_LOG: "warn" };
  const server = start(program, ["--config", unstuck.config, "serve", "--listen", "127.0.0.1:0"], { env });
  const address = /http\S+/.exec(await firstLine(server))?.[0] ?? "";
  let people = 0;
  return {
    process: server,
    as(role) {
      const { token } = unstuck.json("token", "create", `person-${String(++people)}`, "--role", role) as { token: string };
      // A browser opens at most six connections to one host.
      const options = { method: "POST", agent: new Agent({ keepAlive: true, maxSockets: 6 }), headers: { authorization: `Bearer ${token}` } };
      return (question) =>
        new Promise((resolve, reject) => {
          const sending = request(`${address}/api`, options, (reply) => {
            if (reply.statusCode === 200) resolve(text(reply));
            else reject(new Error(`${question.type} was answered with ${String(reply.statusCode)}`));
          });
          sending.on("error", reject).end(JSON.stringify(question));
        });
    },
  };
}

export const list = (kind: string, query: object = {}): Question => ({ type: "list", kind, query });

// The release build, with a config of its own. UNSTUCK names another binary.
import { type ChildProcess, execFileSync } from "node:child_process";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import type { Database } from "./databases.ts";
import { newFolder, root, start } from "./processes.ts";

export const program = process.env.UNSTUCK ?? join(root, "target", "release", "unstuck");

export interface Unstuck {
  config: string;
  json(...args: string[]): unknown;
  startAgent(env?: Record<string, string>): ChildProcess;
}

/** Writes the config and migrates the database. */
export function install(db: Database, sections: string): Unstuck {
  const config = join(newFolder(), "unstuck.toml");
  writeFileSync(config, `database = "${db.url}"\n${sections}`);
  const unstuck: Unstuck = {
    config,
    json: (...args) => JSON.parse(execFileSync(program, ["--config", config, "--json", ...args], { encoding: "utf8", stdio: "pipe" })),
    startAgent: (env) => start(program, ["--config", config, "agent"], { env: { ...process.env, UNSTUCK_LOG: "warn", ...env } }),
  };
  unstuck.json("migrate");
  return unstuck;
}

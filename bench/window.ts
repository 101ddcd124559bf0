// The window's first useful paint. Usage: window.ts [ROUNDS] [CONFIG]
import { loadavg } from "node:os";
import { resolve } from "node:path";
import { newDatabase } from "./harness/databases.ts";
import { percentile } from "./harness/processes.ts";
import { install } from "./harness/unstuck.ts";
import { firstUsefulPaint } from "./harness/window.ts";

const [rounds = "5", ...given] = process.argv.slice(2);
const config = given.length > 0 ? resolve(given[0]) : install(await newDatabase("sqlite"), "").config;
const times = [];
for (let round = 0; round < Number(rounds); round++) times.push(await firstUsefulPaint(config));
console.table({ "first useful paint": { median_ms: percentile(times, 0.5), worst_ms: Math.max(...times), load_average: loadavg()[0] } });
process.exit(0);

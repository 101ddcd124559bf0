// Times the real window from outside, by watching the pixels of a virtual display.
import { closeSync, openSync, readSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { firstLine, newFolder, start, stop } from "./processes.ts";
import { program } from "./unstuck.ts";

const [WIDTH, HEIGHT] = [1360, 860];
/** Right of the sidebar and below the heading, where the home screen has only what the database said. */
const [LEFT, TOP, BOTTOM] = [220, 60, 300];
/** Text has many edges. An empty window, a splash and a loading skeleton have few in that region. */
const EDGES_OF_TEXT = 500;
const SETTLED_AFTER_MS = 2000;
const PATIENCE_MS = 60_000;
/** A session bus that names no services, so that it starts none. */
const BUS = `<busconfig><type>session</type><listen>unix:tmpdir=/tmp</listen><policy context="default">
  <allow send_destination="*"/><allow receive_sender="*"/><allow own="*"/></policy></busconfig>`;
/** XWD: its header's length comes first, and 256 colours of 12 bytes follow the header. */
const COLOUR_TABLE_BYTES = 256 * 12;

/**
 * Milliseconds from the start of `unstuck-desktop --config CONFIG` until the home screen shows four fifths
 * of the text that it settles on. The program lies beside the `unstuck` that the benchmarks use.
 */
export async function firstUsefulPaint(config: string): Promise<number> {
  const home = newFolder();
  const screen = `${String(WIDTH)}x${String(HEIGHT)}x24`;
  const display = start("Xvfb", ["-displayfd", "1", "-screen", "0", screen, "-nolisten", "tcp", "-fbdir", home]);
  const folders = ["HOME", "XDG_CACHE_HOME", "XDG_CONFIG_HOME", "XDG_DATA_HOME", "XDG_RUNTIME_DIR"];
  const env = {
    ...process.env,
    ...Object.fromEntries(folders.map((name) => [name, home])),
    DISPLAY: `:${await firstLine(display)}`,
    GDK_BACKEND: "x11",
    NO_AT_BRIDGE: "1",
    UNSTUCK_LOG: "error",
  };
  writeFileSync(join(home, "bus.conf"), BUS);
  const bus = start("dbus-daemon", ["--config-file", join(home, "bus.conf"), "--nofork", "--print-address"]);
  const options = { env: { ...env, DBUS_SESSION_BUS_ADDRESS: await firstLine(bus) } };
  const pixels = openSync(join(home, "Xvfb_screen0"), "r");

  const started = performance.now();
  const app = start(join(dirname(program), "unstuck-desktop"), ["--config", config], options);
  const frames: { at: number; edges: number }[] = [];
  for (let end = PATIENCE_MS; performance.now() - started < end; await sleep(15)) {
    const frame = { edges: edges(pixels), at: performance.now() - started };
    if (frame.edges > EDGES_OF_TEXT) end = Math.min(end, frame.at + SETTLED_AFTER_MS);
    frames.push(frame);
  }
  closeSync(pixels);
  for (const child of [app, bus, display]) await stop(child);

  const enough = Math.max(EDGES_OF_TEXT, 0.8 * frames[frames.length - 1].edges);
  const useful = frames.find((frame) => frame.edges > enough);
  if (!useful) throw new Error("The window never showed its home screen");
  return Math.round(useful.at);
}

const region = Buffer.alloc(4 * WIDTH * (BOTTOM - TOP));

/** Sharp changes of green between neighbours, on every second line. */
function edges(pixels: number): number {
  readSync(pixels, region, 0, 4, 0);
  readSync(pixels, region, 0, region.length, region.readUInt32BE(0) + COLOUR_TABLE_BYTES + 4 * WIDTH * TOP);
  let found = 0;
  for (let y = 0; y < BOTTOM - TOP; y += 2) {
    for (let at = 4 * (y * WIDTH + LEFT) + 1; at < 4 * (y + 1) * WIDTH; at += 4) {
      if (Math.abs(region[at] - region[at - 4]) > 60) found++;
    }
  }
  return found;
}

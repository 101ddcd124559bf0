// Times the real window from outside, by watching the pixels of a virtual display.
import { execFileSync } from "node:child_process";
import { closeSync, openSync, readSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import type { Figures } from "./cases.ts";
import { firstLine, start, stop } from "./processes.ts";
import { program } from "./unstuck.ts";

const [WIDTH, HEIGHT] = [1360, 860];
/** Right of the sidebar and below the heading, where a screen has only what the database said. */
const [LEFT, TOP, BOTTOM] = [220, 60, 300];
/** Text has many edges. An empty window, a splash and a loading skeleton have few in that region. */
const EDGES_OF_TEXT = 500;
const SETTLED_AFTER_MS = 1200;
const PATIENCE_MS = 60_000;
/** A session bus that names no services, so that it starts none. */
const BUS = `<busconfig><type>session</type><listen>unix:tmpdir=/tmp</listen><policy context="default">
  <allow send_destination="*"/><allow receive_sender="*"/><allow own="*"/></policy></busconfig>`;
/** XWD: its header's length comes first, and 256 colours of 12 bytes follow the header. */
const COLOUR_TABLE_BYTES = 256 * 12;

/** The keys that open the screens, in the order of the visit. */
const SCREENS = { outbox: "3", orders: "4", payments: "5", health: "h", schedule: "2", attention: "1" };

/**
 * Milliseconds until the home screen shows, from the start of `unstuck-desktop --config CONFIG`, and until each
 * screen shows, from its key. The program lies beside the `unstuck` that the benchmarks use. `home` keeps its caches.
 */
export async function timeWindow(config: string, home: string): Promise<Figures> {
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

  const launched = performance.now();
  const app = start(join(dirname(program), "unstuck-desktop"), ["--config", config], options);
  const figures: Figures = { first_paint: await untilShown(pixels, new Set(), launched) };
  const xdotool = (...words: string[]): unknown => execFileSync("xdotool", words, options);
  xdotool("search", "--onlyvisible", "--name", "^Unstuck", "windowfocus", "--sync");
  for (const [name, key] of Object.entries(SCREENS)) {
    const [before, pressed] = [edges(pixels), performance.now()];
    xdotool("key", "--delay", "0", key);
    figures[name] = await untilShown(pixels, before, pressed);
  }
  closeSync(pixels);
  for (const child of [app, bus, display]) await stop(child);
  return figures;
}

/** A screen shows once it has four fifths of the new text that it settles on. */
async function untilShown(pixels: number, before: Set<number>, since: number): Promise<number> {
  const frames: { at: number; text: number }[] = [];
  for (let end = PATIENCE_MS; performance.now() - since < end; await sleep(10)) {
    const frame = { text: [...edges(pixels)].filter((edge) => !before.has(edge)).length, at: performance.now() - since };
    if (frame.text > EDGES_OF_TEXT) end = Math.min(end, frame.at + SETTLED_AFTER_MS);
    frames.push(frame);
  }
  const enough = Math.max(EDGES_OF_TEXT, 0.8 * frames[frames.length - 1].text);
  const useful = frames.find((frame) => frame.text > enough);
  if (!useful) throw new Error("The window never showed the screen");
  return Math.round(useful.at);
}

const region = Buffer.alloc(4 * WIDTH * (BOTTOM - TOP));

/** The places where green changes sharply between neighbours, on every second line. */
function edges(pixels: number): Set<number> {
  readSync(pixels, region, 0, 4, 0);
  readSync(pixels, region, 0, region.length, region.readUInt32BE(0) + COLOUR_TABLE_BYTES + 4 * WIDTH * TOP);
  const found = new Set<number>();
  for (let y = 0; y < BOTTOM - TOP; y += 2) {
    for (let at = 4 * (y * WIDTH + LEFT) + 1; at < 4 * (y + 1) * WIDTH; at += 4) {
      if (Math.abs(region[at] - region[at - 4]) > 60) found.add(at);
    }
  }
  return found;
}

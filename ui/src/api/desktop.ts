// What only the desktop app can do. In a browser there is none of it.

import { isTauri } from "@tauri-apps/api/core";

import { go, routeTo } from "../app/route";
import { callShell } from "./client";
import type { Category, Problem } from "./generated";

export type DesktopRequest =
  | { type: "read" | "test_alert" | "close_window" }
  | { type: "choose"; category: Category; on: boolean }
  | { type: "start_at_login"; on: boolean };

export interface DesktopSettings {
  muted: Category[];
  /** Null in the demo. */
  start_at_login: boolean | null;
  closes_to_tray: boolean;
}

export const onDesktop = isTauri();

export const askDesktop = (request: DesktopRequest) => callShell<DesktopSettings>("desktop", { request });

/** Follows clicks on notifications, and closes the window on Ctrl+W. */
export function listenToDesktop() {
  if (!onDesktop) return;
  addEventListener("open-problem", (event) => {
    const place = routeTo((event as CustomEvent<Problem>).detail);
    if (place) go(place);
  });
  addEventListener("keydown", (event) => {
    if (event.ctrlKey && event.key === "w") void askDesktop({ type: "close_window" });
  });
}

// What only the desktop app can do. In a browser there is none of it.

import { invoke, isTauri } from "@tauri-apps/api/core";

import { go, routeTo } from "../app/route";
import { Failure } from "./client";
import type { ApiError, Category, Problem } from "./generated";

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

export async function askDesktop(request: DesktopRequest): Promise<DesktopSettings> {
  try {
    return await invoke<DesktopSettings>("desktop", { request });
  } catch (error) {
    throw new Failure(typeof error === "string" ? { code: "fault", message: error } : (error as ApiError));
  }
}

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

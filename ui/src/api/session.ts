// In a browser, the token that this tab signed in with. The desktop app keeps its own in the keychain.

import { isTauri } from "@tauri-apps/api/core";
import { useSyncExternalStore } from "react";

const KEY = "token";

/** The page came from `unstuck serve`, and is not the desktop app's window. */
export const inBrowser = !isTauri();

const listeners = new Set<() => void>();
let farewell: string | null = null;

export const token = () => sessionStorage.getItem(KEY) ?? localStorage.getItem(KEY);

/** Why the server ended the last session, if it did. */
export const whySignedOut = () => farewell;

export function signIn(secret: string, stay: boolean) {
  (stay ? localStorage : sessionStorage).setItem(KEY, secret);
  listeners.forEach((listener) => listener());
}

export function signOut(why: string | null = null) {
  farewell = why;
  sessionStorage.removeItem(KEY);
  localStorage.removeItem(KEY);
  listeners.forEach((listener) => listener());
}

function subscribe(listener: () => void) {
  listeners.add(listener);
  // Another tab may sign in or out.
  addEventListener("storage", listener);
  return () => {
    listeners.delete(listener);
    removeEventListener("storage", listener);
  };
}

export const useToken = () => useSyncExternalStore(subscribe, token);

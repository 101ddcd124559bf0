import type { Verb } from "../api/generated";

export const VERB_KEYS: Partial<Record<Verb, string>> = {
  retry: "r",
  fail: "f",
  compensate: "c",
  reconcile: "e",
  run: "n",
  pause: "p",
  resume: "u",
  stop: "q",
  dismiss: "d",
  acknowledge: "a",
  snooze: "z",
};

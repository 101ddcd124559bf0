import type { Item, Verb } from "../api/generated";
import { ActionButton } from "./ActionButton";

/** The button that pauses or resumes everything, while that is allowed. */
export function SystemButton({ system, verb }: { system?: Item<unknown> | null; verb: Verb }) {
  const action = system?.actions.find((action) => action.verb === verb && action.allowed);
  return system && action ? <ActionButton kind="system" item={system} action={action} small /> : null;
}

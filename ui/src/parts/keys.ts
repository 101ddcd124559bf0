import { useEffect, useEffectEvent } from "react";

/** By `KeyboardEvent.key`, or "Ctrl+k", which also stands for ⌘K. */
type Bindings = Partial<Record<string, () => void>>;

const TEXT_FIELDS = "input:not([type=checkbox]), textarea, select";

/**
 * Shortcuts. All rest while a dialog is open, and single keys while the user types. Where two places
 * bind one key, the one that is `first` gets it.
 */
export function useKeys(bindings: Bindings, { first = false } = {}) {
  const onKey = useEffectEvent((event: KeyboardEvent) => {
    const chord = event.ctrlKey || event.metaKey;
    const binding = bindings[chord ? `Ctrl+${event.key}` : event.key];
    // AltGr, which types [ and ] on many layouts, comes as Ctrl and Alt together.
    const meant = event.getModifierState("AltGraph") ? bindings[event.key] : !event.altKey && binding;
    const typing = event.target instanceof Element && event.target.matches(TEXT_FIELDS);
    if (!meant || event.defaultPrevented || (typing && !chord) || document.querySelector("dialog")) return;
    event.preventDefault();
    meant();
  });
  useEffect(() => {
    // Captured, or the Esc that closes a dialog would find it gone and close the details too.
    const target: GlobalEventHandlers = first ? window : document;
    target.addEventListener("keydown", onKey, true);
    return () => target.removeEventListener("keydown", onKey, true);
  }, [first]);
}

const MODIFIER = navigator.userAgent.includes("Mac") ? "⌘" : "Ctrl";
export const chord = (key: string) => `${MODIFIER} ${key}`;

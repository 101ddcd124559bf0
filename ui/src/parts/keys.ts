import { useEffect, useEffectEvent } from "react";

/** Single-key shortcuts. They rest while the user types or a dialog is open. */
export function useKeys(bindings: Partial<Record<string, () => void>>) {
  const onKey = useEffectEvent((event: KeyboardEvent) => {
    const binding = bindings[event.key];
    if (!binding || event.ctrlKey || event.metaKey || event.altKey) return;
    // A dialog takes a moment to get the focus, and a reason typed in that moment is no shortcut.
    if (event.target instanceof HTMLInputElement || document.querySelector("[role=dialog]")) return;
    event.preventDefault();
    binding();
  });
  useEffect(() => {
    // Captured, or the Esc that closes a dialog would find it gone and close the details too.
    addEventListener("keydown", onKey, true);
    return () => removeEventListener("keydown", onKey, true);
  }, []);
}

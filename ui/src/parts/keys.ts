import { useEffect, useEffectEvent } from "react";

/** Single-key shortcuts. They rest while the user types or a dialog is open. */
export function useKeys(bindings: Partial<Record<string, () => void>>) {
  const onKey = useEffectEvent((event: KeyboardEvent) => {
    const binding = bindings[event.key];
    if (!binding || event.ctrlKey || event.metaKey || event.altKey) return;
    if (event.target instanceof Element && event.target.closest("input, textarea, [role=dialog]")) return;
    event.preventDefault();
    binding();
  });
  useEffect(() => {
    addEventListener("keydown", onKey);
    return () => removeEventListener("keydown", onKey);
  }, []);
}

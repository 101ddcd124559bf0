import { useEffect, useEffectEvent, useState } from "react";

const TYPING_PAUSE_MS = 150;

/** The text in a box. It is sent on once typing pauses, and follows `value` when something else sets it. */
export function useTyped(value: string, send: (typed: string) => void) {
  const [typed, setTyped] = useState(value);
  const [sent, setSent] = useState(value);
  const [seen, setSeen] = useState(value);
  if (value !== seen) {
    setSeen(value);
    if (value !== sent) {
      setTyped(value);
      setSent(value);
    }
  }
  const paused = useEffectEvent(() => {
    setSent(typed);
    send(typed);
  });
  useEffect(() => {
    if (typed === sent) return;
    const timer = setTimeout(paused, TYPING_PAUSE_MS);
    return () => clearTimeout(timer);
  }, [typed, sent]);
  return [typed, setTyped] as const;
}

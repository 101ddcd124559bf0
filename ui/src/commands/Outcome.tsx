import { X } from "lucide-react";
import { useEffect } from "react";

import type { CommandReply } from "../api/generated";
import { refreshEverything, useLive, useSituation } from "../api/queries";
import { label } from "../parts/format";
import { ItemLink } from "../parts/ItemLink";
import { OUTCOME_TONES, ToneIcon } from "../parts/State";
import type { Decision } from "./decision";

const DONE_STAYS_MS = 8000;

export interface Sent {
  decision: Decision;
  /** Absent if it was lost. */
  reply: CommandReply | null;
}

/** Follows an accepted command until an agent has carried it out. Only success goes away by itself. */
export function Outcome({ decision, reply, onDismiss }: Sent & { onDismiss: (key: string) => void }) {
  const { key, kind, item, action } = decision;
  const latest = useLive({ type: "find_command", key }, { enabled: reply?.state !== "done", every: 500 });
  const unknown =
    latest.data === null ? "It has not been recorded so far." : "It may or may not have been recorded.";
  const { state, detail } = latest.data ?? reply ?? { state: null, detail: unknown };
  const agentAlive = useSituation().data?.agent_alive;
  useEffect(() => {
    if (state !== "done") return;
    refreshEverything();
    const timer = setTimeout(() => onDismiss(key), DONE_STAYS_MS);
    return () => clearTimeout(timer);
  }, [state, key, onDismiss]);

  return (
    <div className="outcome">
      <ToneIcon tone={state ? OUTCOME_TONES[state] : "warn"} />
      <div>
        <strong>
          {label(state ?? "unknown")}: {action.label}
        </strong>
        <p>{detail}</p>
        {state === "accepted" && !agentAlive && <p>No agent is running. This waits until one starts.</p>}
        <ItemLink kind={kind} id={item.id}>
          {item.title}
        </ItemLink>
      </div>
      <button className="icon-button" aria-label="Dismiss" onClick={() => onDismiss(key)}>
        <X aria-hidden />
      </button>
    </div>
  );
}

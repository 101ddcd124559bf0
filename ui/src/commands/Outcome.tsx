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
  reply: CommandReply;
}

/** Follows an accepted command until an agent has carried it out. Only success goes away by itself. */
export function Outcome({ decision, reply, onDismiss }: Sent & { onDismiss: (key: string) => void }) {
  const { key } = reply;
  const latest = useLive({ type: "find_command", key }, { enabled: reply.state !== "done", every: 500 });
  const { state, detail } = latest.data ?? reply;
  const agentAlive = useSituation().data?.agent_alive;
  useEffect(() => {
    if (state !== "done") return;
    refreshEverything();
    const timer = setTimeout(() => onDismiss(key), DONE_STAYS_MS);
    return () => clearTimeout(timer);
  }, [state, key, onDismiss]);

  return (
    <div className="outcome">
      <ToneIcon tone={OUTCOME_TONES[state]} />
      <div>
        <strong>
          {label(state)}: {decision.action.label}
        </strong>
        <p>{detail}</p>
        {state === "accepted" && !agentAlive && <p>No agent is running. This waits until one starts.</p>}
        <ItemLink kind={reply.kind} id={reply.target}>
          {decision.item.title}
        </ItemLink>
      </div>
      <button className="icon-button" aria-label="Dismiss" onClick={() => onDismiss(key)}>
        <X aria-hidden />
      </button>
    </div>
  );
}

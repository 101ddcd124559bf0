import { useQuery } from "@tanstack/react-query";

import { ask, type DetailOf } from "../api/client";
import type { CommandReply } from "../api/generated";
import { Confirmation } from "../commands/Confirmation";
import type { Decision, Proposal } from "../commands/decision";
import { label } from "../parts/format";
import { Modal } from "../parts/Modal";
import { Note } from "../parts/Note";
import { Plan } from "./Plan";

interface Props {
  proposal: Proposal;
  /** Of the command that confirms it. */
  commandKey: string;
  onSent: (decision: Decision, reply: CommandReply | null) => void;
  onClose: () => void;
}

/** Has the exact items fixed, shows them, and asks for the one confirmation. */
export function Preview({ proposal: { verb, kind, selection }, commandKey: key, onSent, onClose }: Props) {
  const { data: bulk, error } = useQuery({
    queryKey: ["preview", key],
    queryFn: () => ask({ type: "preview", verb, kind, selection }) as Promise<DetailOf<"bulk">>,
    // Asking again would fix other items than those on show.
    staleTime: "static",
    refetchInterval: false,
  });
  const action = bulk?.actions.find((action) => action.verb === "confirm");
  if (bulk && action?.allowed) {
    return (
      <Confirmation decision={{ key, kind: "bulk", item: bulk, action }} onSent={onSent} onClose={onClose}>
        <Plan bulk={bulk} />
      </Confirmation>
    );
  }
  return (
    <Modal title={`${label(verb)} ${kind}s`} onClose={onClose}>
      {error && <Note tone="bad">{error.message}</Note>}
      {bulk && <Plan bulk={bulk} />}
      {action && <Note tone="quiet">{action.explanation}</Note>}
      {!bulk && !error && (
        <p className="looking" role="status" aria-busy>
          Working out exactly what this would do. Nothing is changed yet.
        </p>
      )}
    </Modal>
  );
}

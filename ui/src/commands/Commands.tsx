import { type ReactNode, useCallback, useState } from "react";

import { openItem } from "../app/route";
import { Preview } from "../bulk/Preview";
import { Confirmation } from "./Confirmation";
import { type Choice, Choose, type Decision, newKey, type Proposal, Propose } from "./decision";
import { Outcome, type Sent } from "./Outcome";

/** Confirms the actions chosen anywhere inside it, and follows each command to its outcome. */
export function Commands({ children }: { children: ReactNode }) {
  const [decision, setDecision] = useState<Decision | null>(null);
  const [sent, setSent] = useState<Sent[]>([]);
  const choose = useCallback((choice: Choice) => setDecision({ ...choice, key: newKey() }), []);
  const [proposal, setProposal] = useState<(Proposal & { key: string }) | null>(null);
  const propose = useCallback((proposal: Proposal) => setProposal({ ...proposal, key: newKey() }), []);
  const dismiss = useCallback(
    (key: string) => setSent((all) => all.filter(({ decision }) => decision.key !== key)),
    [],
  );

  return (
    <Choose value={choose}>
      <Propose value={propose}>{children}</Propose>
      {proposal && (
        <Preview
          key={proposal.key}
          proposal={proposal}
          commandKey={proposal.key}
          onClose={() => setProposal(null)}
          onSent={({ item }) => {
            proposal.onConfirmed?.();
            openItem("bulk", item.id);
          }}
        />
      )}
      {decision && (
        <Confirmation
          key={decision.key}
          decision={decision}
          onClose={() => setDecision(null)}
          onSent={(decision, reply) => setSent((all) => [...all, { decision, reply }])}
        />
      )}
      <div className="outcomes" role="log" aria-label="Your commands">
        {sent.map((command) => (
          <Outcome key={command.decision.key} {...command} onDismiss={dismiss} />
        ))}
      </div>
    </Choose>
  );
}

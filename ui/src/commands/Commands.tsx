import { type ReactNode, useCallback, useState } from "react";

import { Confirmation } from "./Confirmation";
import { type Choice, Choose, type Decision } from "./decision";
import { Outcome, type Sent } from "./Outcome";

/** Confirms the actions chosen anywhere inside it, and follows each command to its outcome. */
export function Commands({ children }: { children: ReactNode }) {
  const [decision, setDecision] = useState<Decision | null>(null);
  const [sent, setSent] = useState<Sent[]>([]);
  const choose = useCallback((choice: Choice) => setDecision({ ...choice, key: crypto.randomUUID() }), []);
  const dismiss = useCallback(
    (key: string) => setSent((all) => all.filter(({ reply }) => reply.key !== key)),
    [],
  );

  return (
    <Choose value={choose}>
      {children}
      {decision && (
        <Confirmation
          key={decision.key}
          decision={decision}
          onClose={() => setDecision(null)}
          onSent={(reply) => setSent((all) => [...all, { decision, reply }])}
        />
      )}
      <div className="outcomes" role="log" aria-label="Your commands">
        {sent.map((command) => (
          <Outcome key={command.reply.key} {...command} onDismiss={dismiss} />
        ))}
      </div>
    </Choose>
  );
}

import { Switch } from "@base-ui/react/switch";
import { useMutation } from "@tanstack/react-query";

import { ask } from "../api/client";
import type { Fault } from "../api/generated";
import { refreshEverything } from "../api/queries";
import { Modal } from "../parts/Modal";
import { Note } from "../parts/Note";

export function FaultPanel({ faults, onClose }: { faults: Fault[]; onClose: () => void }) {
  const change = useMutation({
    mutationFn: (fault: { name: string; on: boolean }) => ask({ type: "set_fault", ...fault }),
    onSettled: refreshEverything,
  });
  return (
    <Modal title="Break something" onClose={onClose}>
      <p className="muted">The shop and Stripe are simulated. The agent and everything it does are real.</p>
      <div className="faults">
        {faults.map(({ name, label, description, on }) => (
          <label key={name}>
            <span>
              <strong>{label}</strong>
              <span className="muted">{description}</span>
            </span>
            <Switch.Root
              className="switch"
              checked={on}
              onCheckedChange={(on) => change.mutate({ name, on })}
            >
              <Switch.Thumb className="thumb" />
            </Switch.Root>
          </label>
        ))}
      </div>
      {change.error && <Note tone="bad">{change.error.message}</Note>}
    </Modal>
  );
}

import { useMutation } from "@tanstack/react-query";
import { useState } from "react";

import type { Settings } from "../api/generated";
import { refreshEverything } from "../api/queries";
import { Modal } from "../parts/Modal";
import { AttachButton } from "./AttachButton";
import { askSetup } from "./client";
import { Group, Problem } from "./fields";

export function Sources({ sources }: Pick<Settings, "sources">) {
  const [leaving, setLeaving] = useState<string | null>(null);
  const detach = useMutation({
    mutationFn: (source: string) => askSetup({ type: "detach", source }),
    onSuccess: () => setLeaving(null),
    onSettled: refreshEverything,
  });
  return (
    <Group title="Attached tables">
      {sources.map(([name, what]) => (
        <div key={name} className="with-button" role="group" aria-label={`Source ${name}`}>
          <p>
            <strong>{name}</strong> <span className="faint">{what}</span>
          </p>
          <button className="button small" onClick={() => setLeaving(name)}>
            Detach…
          </button>
        </div>
      ))}
      <AttachButton />
      {leaving !== null && (
        <Modal title={`Detach ${leaving}`} onClose={() => detach.isPending || setLeaving(null)}>
          <p className="explanation">
            Its section leaves the config, and this window’s agent stops reading it. Its table is not touched.
            The rows that Unstuck has copied stay until you forget the source.
          </p>
          <Problem error={detach.error} />
          <footer>
            <button className="button" disabled={detach.isPending} onClick={() => setLeaving(null)}>
              Cancel
            </button>
            <button
              className="button danger"
              disabled={detach.isPending}
              onClick={() => detach.mutate(leaving)}
            >
              Detach
            </button>
          </footer>
        </Modal>
      )}
    </Group>
  );
}

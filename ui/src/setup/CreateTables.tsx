import { useMutation } from "@tanstack/react-query";
import { useState } from "react";

import { refreshEverything } from "../api/queries";
import { Modal } from "../parts/Modal";
import { askSetup, useSetup } from "./client";
import { Problem } from "./fields";

/** For the banner of a database that cannot be used. Shows only if migrating it would help. */
export function CreateTables({ database }: { database: string }) {
  const needed = useSetup({ type: "needs_migration" }, 5000).data;
  const [asking, setAsking] = useState(false);
  const migrate = useMutation({
    mutationFn: () => askSetup({ type: "migrate", database }),
    onSuccess: refreshEverything,
  });
  if (!needed) return null;
  return (
    <>
      <button className="button small" onClick={() => setAsking(true)}>
        Set up the tables…
      </button>
      {asking && (
        <Modal title="Set up Unstuck’s tables" onClose={() => migrate.isPending || setAsking(false)}>
          <p className="explanation">
            This creates or updates the tables named unstuck_… in <strong>{database}</strong>, and touches no
            other. An older Unstuck that shares the database must be upgraded afterwards.
          </p>
          <Problem error={migrate.error} />
          <footer>
            <button className="button" disabled={migrate.isPending} onClick={() => setAsking(false)}>
              Cancel
            </button>
            <button className="button primary" disabled={migrate.isPending} onClick={() => migrate.mutate()}>
              Create or update them
            </button>
          </footer>
        </Modal>
      )}
    </>
  );
}

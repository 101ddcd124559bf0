import { useLive } from "../../api/queries";
import { openItem } from "../../app/route";
import { Progress } from "../../bulk/BulkDetail";
import { ActionButton } from "../../commands/ActionButton";
import { ToneIcon } from "../../parts/State";

/** Bulk commands that are under way, whoever started them and whenever. */
export function Running() {
  const items = useLive({ type: "list", kind: "bulk", query: { state: "running", limit: 5 } }).data?.items;
  const bulks = items?.filter((item) => item.kind === "bulk") ?? [];
  if (bulks.length === 0) return null;
  return (
    <ul className="card" aria-label="Bulk commands under way">
      {bulks.map((bulk) => {
        const stop = bulk.actions.find((action) => action.verb === "stop" && action.allowed);
        return (
          <li className="problem" key={bulk.id}>
            <ToneIcon tone={bulk.tone} />
            <button className="opener" onClick={() => openItem("bulk", bulk.id)}>
              <strong>{bulk.why}</strong>
            </button>
            <Progress bulk={bulk} />
            {stop && <ActionButton kind="bulk" item={bulk} action={stop} small />}
          </li>
        );
      })}
    </ul>
  );
}

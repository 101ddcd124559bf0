import type { Matching, Stage, Study, Tone } from "../../api/generated";
import { countOf, moment } from "../../parts/format";
import { Note } from "../../parts/Note";
import { Badge } from "../../parts/State";
import { useNow } from "../../api/clock";

const TONES: Record<Stage, Tone> = {
  open: "busy",
  running: "busy",
  paid: "good",
  done: "good",
  failed: "bad",
  cancelled: "quiet",
};

export function Preview({ study: { kind, rows, unreadable, matching, notes } }: { study: Study }) {
  const now = useNow();
  const isOrders = kind === "orders";
  return (
    <section aria-label="Preview">
      <h2>The newest rows, as Unstuck reads them</h2>
      {matching && <Share {...matching} />}
      {rows.length > 0 ? (
        <table className="preview">
          <thead>
            <tr>
              <th>Id</th>
              <th>Created</th>
              <th>State</th>
              <th>{isOrders ? "Amount" : "Topic"}</th>
              <th>{isOrders ? "Email" : "Error"}</th>
              {matching && <th>Payment</th>}
            </tr>
          </thead>
          <tbody>
            {rows.map(({ id, created_at, status, stage, what, detail, has_payment }, place) => (
              <tr key={place}>
                <td title={id}>{id}</td>
                <td>{created_at && moment(Date.parse(created_at), now)}</td>
                <td>
                  {stage ? (
                    <Badge tone={isOrders && stage === "failed" ? "quiet" : TONES[stage]} state={stage} />
                  ) : (
                    <span className="faint">{status}?</span>
                  )}
                </td>
                <td className="number">{what ?? <span className="faint">{isOrders && "?"}</span>}</td>
                <td title={detail ?? undefined}>{detail}</td>
                {matching && (
                  <td className={has_payment ? "" : "faint"}>
                    {has_payment === null ? "" : has_payment ? "Found" : "None"}
                  </td>
                )}
              </tr>
            ))}
          </tbody>
        </table>
      ) : (
        <p className="muted">There is no row to show.</p>
      )}
      {unreadable.slice(0, 2).map(({ id, why }) => (
        <Note key={id} tone="warn">
          Row {id} cannot be read: {why.replaceAll("`", "")}.
        </Note>
      ))}
      <p className="help">{notes.join(" ").replaceAll("`", "")}</p>
    </section>
  );
}

function Share({ paid, matched }: Matching) {
  if (paid === 0)
    return <Note tone="quiet">No recent order is marked paid, so none could be matched with a payment.</Note>;
  return (
    <Note tone={matched * 10 >= paid * 9 ? "good" : "warn"}>
      <strong>{Math.floor((matched * 100) / paid)}% match a payment:</strong> {matched} of the newest{" "}
      {countOf(paid, "paid order")}.
    </Note>
  );
}

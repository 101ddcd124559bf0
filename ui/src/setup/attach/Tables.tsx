import { useState } from "react";

import type { Choices, FoundTable, SourceKind } from "../../api/generated";
import { Note } from "../../parts/Note";
import { Form, Select } from "../fields";

const KINDS: Record<SourceKind, string> = { orders: "Orders", messages: "Outbox messages", runs: "Jobs" };

export const choicesFor = ({ table, kind }: Pick<FoundTable, "table" | "kind">): Choices => ({
  table,
  kind: kind ?? "orders",
  columns: {},
  statuses: {},
  allow_retry: false,
});

interface Props {
  found: FoundTable[];
  chosen: Choices[];
  onChange: (chosen: Choices[]) => void;
  onDone: () => void;
}

export function Tables({ found, chosen, onChange, onDone }: Props) {
  const [added, setAdded] = useState(() => chosen.map(({ table }) => table));
  const listed = found.filter(
    ({ table, kind, attached }) => kind !== null || attached || added.includes(table),
  );
  const others = found.filter((table) => !listed.includes(table));
  const set = (table: string, choices: Choices | null) =>
    onChange(
      found.flatMap((each) =>
        each.table === table ? (choices ?? []) : chosen.filter((it) => it.table === each.table),
      ),
    );

  return (
    <Form onSubmit={() => chosen.length > 0 && onDone()}>
      {listed.length === 0 ? (
        <Note tone="warn">No table has a usual name for orders, an outbox or jobs. Add yours below.</Note>
      ) : (
        <ul className="found-tables">
          {listed.map((each) => {
            const { table, preset, attached } = each;
            const choices = chosen.find((it) => it.table === table);
            return (
              <li key={table}>
                <label className="tick">
                  <input
                    type="checkbox"
                    checked={attached || choices !== undefined}
                    disabled={attached}
                    onChange={(event) => set(table, event.target.checked ? choicesFor(each) : null)}
                  />
                  {table}
                </label>
                {attached || preset ? (
                  <span className="muted">{attached ? "Attached already" : `Jobs of ${preset}`}</span>
                ) : (
                  <select
                    aria-label={`What ${table} holds`}
                    value={choices?.kind ?? each.kind ?? "orders"}
                    onChange={(event) =>
                      set(table, choicesFor({ table, kind: event.target.value as SourceKind }))
                    }
                  >
                    {Object.entries(KINDS).map(([kind, name]) => (
                      <option key={kind} value={kind}>
                        {name}
                      </option>
                    ))}
                  </select>
                )}
              </li>
            );
          })}
        </ul>
      )}
      {others.length > 0 && (
        <AddTable
          tables={others.map(({ table }) => table)}
          onAdd={(table) => {
            setAdded([...added, table]);
            set(table, choicesFor({ table, kind: null }));
          }}
        />
      )}
      <footer>
        <button className="button primary" aria-disabled={chosen.length === 0} autoFocus>
          Review
        </button>
      </footer>
    </Form>
  );
}

function AddTable({ tables, onAdd }: { tables: string[]; onAdd: (table: string) => void }) {
  const [picked, setPicked] = useState("");
  const table = tables.includes(picked) ? picked : "";
  return (
    <div className="add-table">
      <Select label="Another table" value={table} none="Choose…" options={tables} onChange={setPicked} />
      <button type="button" className="button" disabled={table === ""} onClick={() => onAdd(table)}>
        Add
      </button>
    </div>
  );
}

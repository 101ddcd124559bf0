import { ListFilter, Search, X } from "lucide-react";
import { type ReactNode, useRef, useState } from "react";

import { useNow } from "../api/clock";
import { go, href, type Route, useRoute } from "../app/route";
import { moment } from "../parts/format";
import { chord, useKeys } from "../parts/keys";
import { useTyped } from "../parts/useTyped";
import { type Field, FilterDialog } from "./FilterDialog";

interface Props {
  /** What the list holds, in the plural. */
  name: string;
  /** What it can be narrowed by, beside text and time. */
  fields: Field[];
  children?: ReactNode;
}

/** Narrows a list. The filters live in the address. */
export function FilterBar({ name, fields, children }: Props) {
  const [route, now] = [useRoute(), useNow()];
  const [typed, setTyped] = useTyped(route.search ?? "", (search) =>
    location.replace(href({ ...route, search: search || undefined })),
  );
  const [editing, setEditing] = useState(false);
  const box = useRef<HTMLInputElement>(null);
  useKeys({ "Ctrl+f": () => box.current?.select(), l: () => setEditing(true) });
  const time = (at?: string) => at && (Number.isNaN(Date.parse(at)) ? at : moment(Date.parse(at), now));
  const chips: { key: keyof Route; name: string; text?: string }[] = [
    ...fields.map(({ key, name }) => ({ key, name, text: route[key] === "" ? "none" : route[key] })),
    { key: "from", name: "From", text: time(route.from) },
    { key: "to", name: "Before", text: time(route.to) },
  ];

  return (
    <>
      <label className="narrow">
        <Search aria-hidden />
        <input
          ref={box}
          spellCheck={false}
          aria-label={`Find among the ${name}`}
          placeholder={`Find ${name}`}
          title={chord("F")}
          value={typed}
          onChange={(event) => setTyped(event.target.value)}
          onKeyDown={(event) => ["Escape", "Enter"].includes(event.key) && event.currentTarget.blur()}
        />
      </label>
      {chips.map(
        ({ key, name, text }) =>
          text && (
            <button
              key={key}
              className="chip"
              title={text}
              aria-label={`Remove the filter ${name}: ${text}`}
              onClick={() => go({ ...route, [key]: undefined })}
            >
              <span>
                <span className="muted">{name}</span> {text}
              </span>
              <X aria-hidden />
            </button>
          ),
      )}
      <button
        className="button small plain"
        title="Filter (l)"
        aria-label="Filter"
        onClick={() => setEditing(true)}
      >
        <ListFilter aria-hidden />
        <span className="optional">Filter</span>
      </button>
      {children}
      {editing && <FilterDialog name={name} fields={fields} onClose={() => setEditing(false)} />}
    </>
  );
}

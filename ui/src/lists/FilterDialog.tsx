import { useId, useRef, useState } from "react";

import { useNow } from "../api/clock";
import { go, useRoute } from "../app/route";
import { label } from "../parts/format";
import { Modal } from "../parts/Modal";
import { Note } from "../parts/Note";
import { useUtc } from "../parts/zone";
import { readTime, writeTime } from "./times";

export interface Field {
  key: "cause" | "place" | "actor" | "verb" | "about";
  name: string;
  options: string[];
  /** Nothing but one of the options will do. */
  closed?: boolean;
}

const HOUR = 3_600_000;
const PERIODS = { "Last hour": HOUR, "24 hours": 24 * HOUR, "7 days": 168 * HOUR, "30 days": 720 * HOUR };
const ENDS = { from: "From", to: "Before" } as const;

export function FilterDialog(props: { name: string; fields: Field[]; onClose: () => void }) {
  const { name, fields, onClose } = props;
  const [route, now, utc] = [useRoute(), useNow(), useUtc()];
  const [values, setValues] = useState({ ...route, from: writeTime(route.from), to: writeTime(route.to) });
  const [mistake, setMistake] = useState<string>();
  const first = useRef<HTMLInputElement>(null);
  const id = useId();
  const bind = (key: Field["key"] | keyof typeof ENDS) => ({
    value: values[key] ?? "",
    onChange: (event: { target: { value: string } }) => setValues({ ...values, [key]: event.target.value }),
  });
  /** Gives the mistake that keeps it from being applied, if there is one. */
  const apply = () => {
    const [from, to] = [readTime(values.from, now), readTime(values.to, now)];
    if (from === null || to === null) {
      const typed = from === null ? values.from : values.to;
      return `“${typed}” is not a time. Write 2027-01-31 14:05, only the day, or only the time.`;
    }
    if (from && to && from >= to) return "The period ends before it begins.";
    const changed = fields.filter(({ key }) => values[key] !== route[key]);
    const chosen = changed.map(
      ({ key }) => [key, values[key]?.trim() ? values[key].trim() : undefined] as const,
    );
    go({ ...route, ...Object.fromEntries(chosen), from, to });
    onClose();
    return undefined;
  };

  return (
    <Modal title={`Filter ${name}`} onClose={onClose} initialFocus={first}>
      <form
        onSubmit={(event) => {
          event.preventDefault();
          setMistake(apply());
        }}
      >
        {fields.map(({ key, name, options, closed }, index) => (
          <label className="field" key={key}>
            {name}
            {closed ? (
              <select {...bind(key)}>
                <option value="">Any</option>
                {options.map((option) => (
                  <option key={option} value={option}>
                    {label(option)}
                  </option>
                ))}
              </select>
            ) : (
              <>
                <input
                  ref={index === 0 ? first : undefined}
                  list={id + key}
                  placeholder="Any"
                  {...bind(key)}
                />
                <datalist id={id + key}>
                  {[...new Set(options)].map((option) => (
                    <option key={option} value={option} />
                  ))}
                </datalist>
              </>
            )}
          </label>
        ))}
        <div className="halves">
          {(["from", "to"] as const).map((key) => (
            <label className="field" key={key}>
              <span>
                {ENDS[key]} <span className="faint">{utc ? "UTC" : "local time"}</span>
              </span>
              <input
                ref={fields.length === 0 && key === "from" ? first : undefined}
                placeholder="YYYY-MM-DD hh:mm"
                {...bind(key)}
              />
            </label>
          ))}
        </div>
        <div className="buttons">
          {Object.entries(PERIODS).map(([name, length]) => (
            <button
              key={name}
              type="button"
              className="button small"
              onClick={() =>
                setValues({ ...values, from: writeTime(new Date(now - length).toISOString()), to: "" })
              }
            >
              {name}
            </button>
          ))}
        </div>
        <div role="alert">{mistake && <Note tone="bad">{mistake}</Note>}</div>
        <footer>
          <button type="button" className="button" onClick={onClose}>
            Cancel
          </button>
          <button className="button primary">Apply</button>
        </footer>
      </form>
    </Modal>
  );
}

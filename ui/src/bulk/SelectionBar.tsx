import { X } from "lucide-react";

import type { AnyItem, Kind, ListQuery, Verb } from "../api/generated";
import { usePropose } from "../commands/decision";
import { VERB_KEYS } from "../commands/verbs";
import { isNarrowed } from "../lists/query";
import type { Selection } from "../lists/useSelection";
import { count, label } from "../parts/format";
import { useKeys } from "../parts/keys";

export function SelectAll(props: { name: string; selection: Selection; disabled: boolean }) {
  const { name, selection, disabled } = props;
  const toggle = selection.any ? selection.clear : selection.selectAll;
  useKeys(disabled ? {} : { "*": selection.selectAll });
  return (
    <label className="pick" title="Select all that match (*)">
      <input
        type="checkbox"
        aria-label={`Select all ${name} that match`}
        checked={selection.all}
        disabled={disabled && !selection.any}
        ref={(box) => {
          if (box) box.indeterminate = selection.any && !selection.all;
        }}
        onChange={toggle}
      />
    </label>
  );
}

interface Props {
  kind: Kind;
  name: string;
  query: ListQuery;
  rows: AnyItem[];
  selection: Selection;
}

/** Offers each command that one of the selected rows allows. Its preview tells of the others. */
export function SelectionBar({ kind, name, query, rows, selection }: Props) {
  const propose = usePropose();
  const chosen = rows.filter(({ id }) => selection.has(id));
  const actions = chosen.flatMap((item) => item.actions).filter((action) => action.allowed);
  const verbs = [...new Set(actions.map(({ verb }) => verb))];
  const recommended = actions.find((action) => action.recommended)?.verb;
  const preview = (verb: Verb) => () =>
    propose({
      verb,
      kind,
      selection: selection.all ? { query } : { items: chosen.map(({ id, version }) => ({ id, version })) },
      onConfirmed: selection.clear,
    });
  useKeys(
    {
      // No key of a command falls through to the open item.
      ...Object.fromEntries(Object.values(VERB_KEYS).map((key) => [key, () => undefined])),
      ...Object.fromEntries(verbs.map((verb) => [VERB_KEYS[verb] ?? "", preview(verb)])),
      ".": recommended ? preview(recommended) : () => undefined,
      Escape: selection.clear,
    },
    { first: true },
  );

  return (
    <>
      <strong role="status">
        {selection.all
          ? `All ${isNarrowed(query) ? "matching " : ""}${name}`
          : `${count(chosen.length)} selected`}
      </strong>
      {verbs.length === 0 && <span className="muted">No command applies</span>}
      {verbs.map((verb) => (
        <button
          key={verb}
          className="button small"
          aria-keyshortcuts={VERB_KEYS[verb]}
          onClick={preview(verb)}
        >
          {label(verb)}…{VERB_KEYS[verb] && <kbd aria-hidden>{VERB_KEYS[verb]}</kbd>}
        </button>
      ))}
      <button
        className="icon-button"
        title="Clear (Esc)"
        aria-label="Clear the selection"
        onClick={selection.clear}
      >
        <X aria-hidden />
      </button>
    </>
  );
}

import { useState } from "react";

interface State {
  list: string;
  /** Everything that matches, read or not. */
  all: boolean;
  ids: ReadonlySet<string>;
  /** Where a range starts. */
  anchor?: string;
}

export type Selection = ReturnType<typeof useSelection>;

/** The ticked rows of one list. It empties when `list` changes, so nothing stays ticked out of sight. */
export function useSelection(list: string) {
  const none: State = { list, all: false, ids: new Set() };
  const [state, setState] = useState(none);
  if (state.list !== list) setState(none);
  const { all, ids, anchor } = state;
  const has = (id: string) => all || ids.has(id);
  const set = (rows: { id: string }[], changed: string[], ticked: boolean, last: string) => {
    const next = new Set(all ? rows.map(({ id }) => id) : ids);
    for (const id of changed) next[ticked ? "add" : "delete"](id);
    setState({ list, all: false, ids: next, anchor: last });
  };
  return {
    all,
    has,
    any: all || ids.size > 0,
    /** With `range`, the rows back to the last one toggled follow it. */
    toggle: (rows: { id: string }[], id: string, range = false) => {
      const order = rows.map((row) => row.id);
      const here = order.indexOf(id);
      const there = range && anchor !== undefined && order.includes(anchor) ? order.indexOf(anchor) : here;
      set(rows, order.slice(Math.min(here, there), Math.max(here, there) + 1), !has(id), id);
    },
    extend: (rows: { id: string }[], from: string, to: string) => set(rows, [from, to], true, to),
    selectAll: () => setState({ ...none, all: true }),
    clear: () => setState(none),
  };
}

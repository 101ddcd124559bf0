import { useVirtualizer } from "@tanstack/react-virtual";
import { type ReactNode, useEffect, useEffectEvent, useRef } from "react";

import { useKeys } from "../parts/keys";
import type { Selection } from "./useSelection";

const ROW_HEIGHT = 54;

interface Props<T> {
  label: string;
  rows: T[];
  /** The index of the open row, or -1. */
  current: number;
  onOpen: (row: T) => void;
  /** Told the index of the first row in sight. */
  onScroll: (first: number) => void;
  outdated: boolean;
  footer: ReactNode;
  selection?: Selection;
  children: (row: T) => ReactNode;
}

export function VirtualRows<T extends { id: string }>(props: Props<T>) {
  const { label, rows, current, onOpen, onScroll, outdated, footer, selection, children } = props;
  const scroller = useRef<HTMLDivElement>(null);
  const virtualizer = useVirtualizer({
    count: rows.length,
    getScrollElement: () => scroller.current,
    estimateSize: () => ROW_HEIGHT,
    overscan: 6,
  });
  const startIndex = virtualizer.range?.startIndex ?? 0;
  const moved = useEffectEvent(() => onScroll(startIndex));
  useEffect(() => moved(), [startIndex]);

  const here = rows[current < 0 ? startIndex : current];
  const step =
    (by: number, selecting = false) =>
    () => {
      const index = current < 0 ? startIndex : current + by;
      const row = rows[index];
      if (!row || !here) return;
      if (selecting) selection?.extend(rows, here.id, row.id);
      onOpen(row);
      virtualizer.scrollToIndex(index);
    };
  const keys = {
    j: step(1),
    ArrowDown: step(1),
    k: step(-1),
    ArrowUp: step(-1),
    J: step(1, true),
    K: step(-1, true),
    x: () => here && selection?.toggle(rows, here.id),
  };
  useKeys(outdated ? {} : keys);

  return (
    <div className="scroll" ref={scroller} inert={outdated}>
      <ul className="rows" aria-label={label} style={{ height: virtualizer.getTotalSize() }}>
        {virtualizer.getVirtualItems().map(({ index, start }) => {
          const row = rows[index];
          return (
            row && (
              <li key={row.id} aria-current={index === current} style={{ top: start, height: ROW_HEIGHT }}>
                {children(row)}
              </li>
            )
          );
        })}
      </ul>
      {footer}
    </div>
  );
}

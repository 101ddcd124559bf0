import { useVirtualizer } from "@tanstack/react-virtual";
import { type ReactNode, useEffect, useEffectEvent, useRef } from "react";

import { useKeys } from "../parts/keys";

const ROW_HEIGHT = 54;
const LOAD_AHEAD = 30;

interface Props<T> {
  label: string;
  rows: T[];
  /** The index of the selected row, or -1. */
  selected: number;
  onSelect: (row: T) => void;
  onNearEnd: () => void;
  /** Told the index of the first row in sight. */
  onScroll?: (first: number) => void;
  children: (row: T) => ReactNode;
}

export function VirtualRows<T extends { id: string }>(props: Props<T>) {
  const { label, rows, selected, onSelect, onNearEnd, onScroll, children } = props;
  const scroller = useRef<HTMLDivElement>(null);
  const virtualizer = useVirtualizer({
    count: rows.length,
    getScrollElement: () => scroller.current,
    estimateSize: () => ROW_HEIGHT,
    overscan: 6,
  });
  const { startIndex = 0, endIndex = 0 } = virtualizer.range ?? {};
  const moved = useEffectEvent(() => {
    onScroll?.(startIndex);
    if (endIndex + LOAD_AHEAD >= rows.length) onNearEnd();
  });
  useEffect(() => moved(), [startIndex, endIndex]);

  const step = (by: number) => () => {
    const index = selected < 0 ? startIndex : selected + by;
    const row = rows[index];
    if (!row) return;
    onSelect(row);
    virtualizer.scrollToIndex(index);
  };
  useKeys({ j: step(1), ArrowDown: step(1), k: step(-1), ArrowUp: step(-1) });

  return (
    <div className="scroll" ref={scroller}>
      <ul className="rows" aria-label={label} style={{ height: virtualizer.getTotalSize() }}>
        {virtualizer.getVirtualItems().map(({ index, start }) => {
          const row = rows[index];
          return (
            row && (
              <li key={row.id} aria-current={index === selected} style={{ top: start, height: ROW_HEIGHT }}>
                {children(row)}
              </li>
            )
          );
        })}
      </ul>
    </div>
  );
}

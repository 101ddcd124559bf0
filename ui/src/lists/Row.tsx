import type { ReactNode } from "react";

import type { Tone } from "../api/generated";
import { label } from "../parts/format";
import { ToneIcon } from "../parts/State";
import { Stamp } from "../parts/Time";

export interface Pick {
  checked: boolean;
  locked: boolean;
  /** `range` is true while Shift is down. */
  onToggle: (range: boolean) => void;
}

interface Props {
  tone: Tone;
  state: string;
  title: string;
  /** Said quietly after the title. */
  context?: ReactNode;
  why: string | null;
  at: string;
  onOpen: () => void;
  pick?: Pick;
  /** The recommended action. */
  children?: ReactNode;
}

/** Two lines: what it is, then why it is in its state. */
export function Row({ tone, state, title, context, why, at, onOpen, pick, children }: Props) {
  return (
    <div className="row" data-tone={tone}>
      {pick && (
        <label className="pick">
          <input
            type="checkbox"
            aria-label={`Select ${title}`}
            checked={pick.checked}
            disabled={pick.locked}
            onChange={({ nativeEvent }) =>
              pick.onToggle(nativeEvent instanceof MouseEvent && nativeEvent.shiftKey)
            }
          />
        </label>
      )}
      <ToneIcon tone={tone} />
      <button className="opener" onClick={onOpen}>
        <span>
          <strong>{title}</strong> <span className="faint">{context}</span>
        </span>
        <span className="muted" title={why ?? undefined}>
          <span className="state">{label(state)}</span> {why}
        </span>
      </button>
      {children}
      <Stamp at={at} />
    </div>
  );
}

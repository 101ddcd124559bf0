import { CircleCheck, CircleDashed, CircleMinus, OctagonAlert, TriangleAlert } from "lucide-react";

import type { CommandState, Severity, Tone } from "../api/generated";
import { label } from "./format";

// Each tone has its own shape, so that colour never stands alone.
const ICONS = {
  good: CircleCheck,
  busy: CircleDashed,
  warn: TriangleAlert,
  bad: OctagonAlert,
  quiet: CircleMinus,
};

export const OUTCOME_TONES: Record<CommandState, Tone> = {
  awaiting_approval: "warn",
  accepted: "busy",
  done: "good",
  refused: "warn",
  failed: "bad",
};
export const SEVERITY_TONES: Record<Severity, Tone> = { warning: "warn", critical: "bad" };

export function ToneIcon({ tone }: { tone: Tone }) {
  const Icon = ICONS[tone];
  return <Icon className="tone-icon" data-tone={tone} aria-hidden />;
}

export function Badge({ tone, state }: { tone: Tone; state: string }) {
  return (
    <span className="badge" data-tone={tone}>
      <ToneIcon tone={tone} />
      {label(state)}
    </span>
  );
}

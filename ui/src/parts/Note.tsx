import type { ReactNode } from "react";

import type { Tone } from "../api/generated";
import { ToneIcon } from "./State";

export function Note({ tone, children }: { tone: Tone; children: ReactNode }) {
  return (
    <div className="note" data-tone={tone}>
      <ToneIcon tone={tone} />
      <div>{children}</div>
    </div>
  );
}

import type { ReactNode } from "react";

import type { Tone } from "../api/generated";
import { ToneIcon } from "../parts/State";

export function Banner(props: { tone: Tone; title: string; detail: string; children?: ReactNode }) {
  const { tone, title, detail, children } = props;
  return (
    <div className="banner" data-tone={tone}>
      <ToneIcon tone={tone} />
      <p>
        <strong>{title}</strong> {detail}
      </p>
      {children}
    </div>
  );
}

import type { ReactNode } from "react";

import type { Verdict } from "../../api/generated";
import { Copy } from "../../parts/Copy";
import { Section } from "../../parts/Facts";
import { ToneIcon } from "../../parts/State";

export function VerdictCard({
  verdict,
  about,
  children,
}: {
  verdict: Verdict;
  about?: string;
  children?: ReactNode;
}) {
  return (
    <section className="verdict" data-tone={verdict.tone} aria-label="Verdict">
      <ToneIcon tone={verdict.tone} />
      <div>
        <h2 aria-live="polite">{verdict.headline}</h2>
        {about && <p className="muted">{about}</p>}
      </div>
      {children}
    </section>
  );
}

export function Reply({ verdict: { reply } }: { verdict: Verdict }) {
  return (
    <Section title="Reply to the customer" aside={<Copy text={reply} label="Copy the reply" />}>
      <blockquote className="reply">{reply}</blockquote>
    </Section>
  );
}

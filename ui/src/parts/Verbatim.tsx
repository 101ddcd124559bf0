import { useState } from "react";

import { Copy } from "./Copy";
import { Section } from "./Facts";
import { count } from "./format";

const SHOWN_AT_FIRST = 20_000;

/** Text exactly as stored. It is never parsed, so 64-bit numbers in it stay exact. */
export function Verbatim({ title, text }: { title: string; text: string }) {
  const [whole, setWhole] = useState(false);
  const cut = !whole && text.length > SHOWN_AT_FIRST;
  return (
    <Section title={title} aside={text && <Copy text={text} />}>
      {text ? (
        <pre className="verbatim" tabIndex={0}>
          {cut ? text.slice(0, SHOWN_AT_FIRST) : text}
        </pre>
      ) : (
        <p className="faint">Empty</p>
      )}
      {cut && (
        <button className="link" onClick={() => setWhole(true)}>
          Show all {count(text.length)} characters
        </button>
      )}
    </Section>
  );
}

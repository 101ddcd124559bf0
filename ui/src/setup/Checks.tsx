import type { Check, CheckResult, Tone } from "../api/generated";
import { Copy } from "../parts/Copy";
import { label } from "../parts/format";
import { ToneIcon } from "../parts/State";
import { bringIntoView } from "./fields";

const TONES: Record<CheckResult, Tone> = { passed: "good", warning: "warn", failed: "bad" };

export function Checks({ checks }: { checks: Check[] }) {
  return (
    <div role="status" className="answer" ref={bringIntoView}>
      <ul className="checks">
        {checks.map(({ subject, result, finding, fix, sql }, place) => (
          <li key={place}>
            <span role="img" aria-label={label(result)}>
              <ToneIcon tone={TONES[result]} />
            </span>
            <div>
              <p>
                <strong>{subject}</strong> {finding}
              </p>
              {fix && <p className="muted">{fix}</p>}
              {sql && (
                <div className="with-button">
                  <pre className="verbatim">{sql}</pre>
                  <Copy text={sql} />
                </div>
              )}
            </div>
          </li>
        ))}
      </ul>
    </div>
  );
}

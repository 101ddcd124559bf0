import { ArrowLeft } from "lucide-react";

import type { SupportAnswer, SupportCase } from "../../api/generated";
import { go, href, useRoute } from "../../app/route";
import { ToneIcon } from "../../parts/State";
import { Case } from "./Case";
import type { Pairing } from "./usePairing";
import { Reply, VerdictCard } from "./Verdict";

const identity = ({ email, payments, orders }: SupportCase) => email ?? payments[0]?.id ?? orders[0]?.id;

export function Answer({ answer: { verdict, cases }, pairing }: { answer: SupportAnswer; pairing: Pairing }) {
  const { screen, search, customer } = useRoute();
  const chosen = cases.length === 1 ? cases[0] : cases.find((each) => identity(each) === customer);
  if (chosen) {
    return (
      <>
        {cases.length > 1 && (
          <a className="button small back" href={href({ screen, search })}>
            <ArrowLeft aria-hidden /> All matches
          </a>
        )}
        <Case {...chosen} pairing={pairing} />
      </>
    );
  }
  return (
    <>
      <VerdictCard verdict={verdict} />
      {cases.length > 0 && (
        <ul className="card" aria-label="Customers">
          {cases.map((each) => (
            <li className="problem" key={identity(each)}>
              <ToneIcon tone={each.verdict.tone} />
              <button className="opener" onClick={() => go({ screen, search, customer: identity(each) })}>
                <strong>{each.name ?? identity(each)}</strong>{" "}
                <span className="faint">{each.name && each.email}</span>
                <span className="muted">{each.verdict.headline}</span>
              </button>
            </li>
          ))}
        </ul>
      )}
      <Reply verdict={verdict} />
    </>
  );
}

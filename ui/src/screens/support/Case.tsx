import type { Item, Remedy, SupportCase } from "../../api/generated";
import { ActionButton } from "../../commands/ActionButton";
import { Timeline } from "../../detail/Timeline";
import { RelatedItems } from "../../lists/RelatedItems";
import { Section } from "../../parts/Facts";
import { SideBySide } from "../money/SideBySide";
import type { Pairing } from "./usePairing";
import { Reply, VerdictCard } from "./Verdict";

export function Case(props: SupportCase & { pairing: Pairing }) {
  const { name, email, verdict, remedy, pair, payments, orders, findings, timeline, pairing } = props;
  return (
    <>
      <VerdictCard verdict={verdict} about={[name, email].filter(Boolean).join(" · ")}>
        {remedy && <RemedyButton remedy={remedy} among={remedy.kind === "order" ? orders : payments} />}
      </VerdictCard>
      <div className="columns">
        <div>
          <Reply verdict={verdict} />
          {pair && <SideBySide charges={[pair.stays, pair.extra]} />}
          <RelatedItems title="Charges" kind="payment" items={payments} button={pairing.button} />
          <RelatedItems title="Orders" kind="order" items={orders} />
          <RelatedItems title="Findings" kind="finding" items={findings} />
        </div>
        <Section title="Timeline">
          <Timeline events={timeline} commands={[]} />
        </Section>
      </div>
    </>
  );
}

function RemedyButton({
  remedy: { kind, id, version, action },
  among,
}: {
  remedy: Remedy;
  among: Item<unknown>[];
}) {
  const item = among.find((each) => each.id === id);
  if (!action.allowed) return <p className="muted obstacle">{action.explanation}</p>;
  return (
    item && <ActionButton kind={kind} item={{ ...item, version }} action={{ ...action, recommended: true }} />
  );
}

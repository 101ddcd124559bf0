import { X } from "lucide-react";

import type { AnyDetail, Kind } from "../api/generated";
import { useLive } from "../api/queries";
import { closeItem } from "../app/route";
import { Actions } from "../commands/Actions";
import { Section } from "../parts/Facts";
import { label } from "../parts/format";
import { useKeys } from "../parts/keys";
import { Loaded } from "../parts/Placeholder";
import { Badge } from "../parts/State";
import { useIdentity } from "../team/Identity";
import { NoteBox } from "./NoteBox";
import { Particulars } from "./Particulars";
import { Timeline } from "./Timeline";

export function DetailPane({ kind, id }: { kind: Kind; id: string }) {
  const role = useIdentity()?.role;
  const detail = useLive({ type: "show", kind, id });
  useKeys({ Escape: closeItem });
  return (
    <aside className="detail" aria-label="Details">
      <header className="bar">
        <span className="muted">{label(kind)}</span>
        {detail.data && <Badge tone={detail.data.tone} state={detail.data.state} />}
        <button
          className="icon-button"
          title="Close (Esc)"
          aria-label="Close the details"
          onClick={closeItem}
        >
          <X aria-hidden />
        </button>
      </header>
      <div className="scroll" tabIndex={0}>
        <Loaded query={detail}>{(item) => <Contents item={item} />}</Loaded>
      </div>
      {detail.data && role !== "viewer" && <NoteBox kind={kind} id={detail.data.id} />}
    </aside>
  );
}

function Contents({ item }: { item: AnyDetail }) {
  return (
    <>
      <div className="lead">
        <h2>{item.title}</h2>
        {item.why && <p className="why">{item.why}</p>}
        <Actions item={item} />
      </div>
      <Particulars item={item} />
      {item.timeline.length + item.commands.length > 0 && (
        <Section title="Timeline">
          <Timeline events={item.timeline} commands={item.commands} />
        </Section>
      )}
    </>
  );
}

import { Database } from "lucide-react";

import { ItemList } from "../../lists/ItemList";
import { Heading } from "../../parts/Heading";
import { Empty } from "../../parts/Placeholder";
import { AttachButton } from "../../setup/AttachButton";

export function Sources() {
  const empty = (
    <Empty icon={Database} title="Nothing is attached">
      <p>Attach your own orders, outbox or job queue. Unstuck only reads it, and changes no table.</p>
      <pre className="verbatim">unstuck attach postgres://ops@db/shop</pre>
    </Empty>
  );
  return (
    <>
      <Heading title="Sources">
        <AttachButton />
      </Heading>
      <ItemList kind="source" name="sources" empty={empty} single />
    </>
  );
}

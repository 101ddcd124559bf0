import { Inbox } from "lucide-react";

import { useOverview } from "../../api/queries";
import { ItemList } from "../../lists/ItemList";
import { Heading } from "../../parts/Heading";
import { Empty } from "../../parts/Placeholder";
import { Destinations } from "./Destinations";

export function Outbox() {
  const destinations = useOverview().data?.destinations ?? [];
  return (
    <>
      <Heading title="Outbox" />
      {destinations.length > 0 && <Destinations destinations={destinations} />}
      <ItemList
        kind="message"
        name="messages"
        empty={
          <Empty icon={Inbox} title="No messages yet">
            <p>Insert one in your application’s own transaction, and an agent delivers it.</p>
            <pre className="verbatim">
              {
                "INSERT INTO unstuck_outbox (topic, ordering_key, payload)\nVALUES ('order.paid', 'ord_1', '{}');"
              }
            </pre>
          </Empty>
        }
      />
    </>
  );
}

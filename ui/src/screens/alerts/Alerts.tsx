import { BellOff } from "lucide-react";

import { ItemList } from "../../lists/ItemList";
import { Heading } from "../../parts/Heading";
import { Empty } from "../../parts/Placeholder";

export function Alerts() {
  return (
    <>
      <Heading title="Alerts" />
      <ItemList
        kind="alert"
        name="alerts"
        empty={
          <Empty icon={BellOff} title="No alerts so far">
            <p>An alert opens when work stops moving, and resolves when its cause is gone.</p>
          </Empty>
        }
      />
    </>
  );
}

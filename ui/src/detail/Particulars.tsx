import type { ReactElement } from "react";

import type { AnyDetail } from "../api/generated";
import { BulkDetail } from "../bulk/BulkDetail";
import { AlertDetail } from "../screens/alerts/AlertDetail";
import { FindingDetail } from "../screens/money/FindingDetail";
import { OrderDetail } from "../screens/money/OrderDetail";
import { PaymentDetail } from "../screens/money/PaymentDetail";
import { SideBySide } from "../screens/money/SideBySide";
import { DestinationDetail } from "../screens/outbox/DestinationDetail";
import { MessageDetail } from "../screens/outbox/MessageDetail";
import { ActivityDetail } from "../screens/schedule/ActivityDetail";
import { RunDetail } from "../screens/schedule/RunDetail";
import { SourceDetail } from "../screens/sources/SourceDetail";
import { ApprovalDetail } from "../team/ApprovalDetail";

/** What only this kind of item has. */
export function Particulars({ item }: { item: AnyDetail }): ReactElement {
  switch (item.kind) {
    case "run":
      return <RunDetail item={item} />;
    case "activity":
      return <ActivityDetail item={item} />;
    case "message":
      return <MessageDetail item={item} />;
    case "destination":
      return <DestinationDetail item={item} />;
    case "order":
      return <OrderDetail item={item} />;
    case "payment":
      return <PaymentDetail item={item} />;
    case "finding":
      return <FindingDetail item={item} />;
    case "pair":
      return <SideBySide charges={[item.facts.earlier, item.facts.later]} />;
    case "bulk":
      return <BulkDetail item={item} />;
    case "system":
      return <></>;
    case "source":
      return <SourceDetail item={item} />;
    case "alert":
      return <AlertDetail item={item} />;
    case "approval":
      return <ApprovalDetail item={item} />;
  }
}

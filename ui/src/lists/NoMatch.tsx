import { ListFilter } from "lucide-react";

import { href, useRoute } from "../app/route";
import { Empty } from "../parts/Placeholder";

export function NoMatch({ name }: { name: string }) {
  const { screen, kind, id } = useRoute();
  return (
    <Empty icon={ListFilter} title={`No ${name} match`}>
      <a className="link" href={href({ screen, kind, id })}>
        Show all {name}
      </a>
    </Empty>
  );
}

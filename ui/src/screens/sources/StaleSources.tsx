import { useLive } from "../../api/queries";
import { Banner } from "../../app/Banner";
import { href } from "../../app/route";

const EVERY_MS = 3000;

/** Their rows stay on every screen, so every screen says that they are old. */
export function StaleSources() {
  const stale = useLive({ type: "list", kind: "source", query: { state: "stale" } }, { every: EVERY_MS });
  return stale.data?.items.map(({ id, why }) => (
    <Banner key={id} tone="warn" title={`Source ${id} is stale`} detail={why ?? ""}>
      <a className="button small" href={href({ screen: "sources", kind: "source", id })}>
        Look at it
      </a>
    </Banner>
  ));
}

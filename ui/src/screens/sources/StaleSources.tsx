import { Banner } from "../../app/Banner";
import { href } from "../../app/route";
import { useSources } from "./useSources";

/** Their rows stay on every screen, so every screen says that they are old. */
export function StaleSources() {
  const stale = useSources().filter(({ state }) => state === "stale");
  return stale.map(({ id, why }) => (
    <Banner key={id} tone="warn" title={`Source ${id} is stale`} detail={why ?? ""}>
      <a className="button small" href={href({ screen: "sources", kind: "source", id })}>
        Look at it
      </a>
    </Banner>
  ));
}

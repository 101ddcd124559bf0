import { FlaskConical, Keyboard, Search } from "lucide-react";
import { useState } from "react";

import { useStaleSince } from "../api/clock";
import type { Overview, Situation } from "../api/generated";
import { useOverview } from "../api/queries";
import { compact } from "../parts/format";
import { useKeys } from "../parts/keys";
import { later } from "../parts/later";
import { toggleUtc, useUtc } from "../parts/zone";
import { Palette } from "../search/Palette";
import { Identity, useIdentity } from "../team/Identity";
import { KeysDialog } from "./KeysDialog";
import logo from "./logo.svg";
import { ProfileButton } from "../setup/ProfileButton";
import { go, HOMES, href, type Screen, useRoute } from "./route";
import { NAVIGATION, SCREENS } from "./screens";
import { ThemeButton } from "./ThemeButton";

const FaultPanel = later(() => import("./FaultPanel").then((module) => module.FaultPanel));

export function Sidebar({ situation }: { situation: Situation }) {
  const { screen: current } = useRoute();
  const overview = useOverview().data;
  const [dialog, setDialog] = useState<"search" | "keys" | "faults" | null>(null);
  const utc = useUtc();
  const { faults } = situation;
  const faultsOn = faults?.filter((fault) => fault.on).length ?? 0;
  useKeys({
    ...Object.fromEntries(NAVIGATION.flat().map((screen) => [SCREENS[screen].key, () => go({ screen })])),
    "/": () => setDialog("search"),
    "Ctrl+k": () => setDialog("search"),
    t: toggleUtc,
    "?": () => setDialog("keys"),
  });

  return (
    <aside className="sidebar" aria-label="Sidebar">
      <div className="brand">
        <img src={logo} alt="" />
        Unstuck
      </div>
      <ProfileButton />
      <button className="nav-entry find" aria-keyshortcuts="/ Control+K" onClick={() => setDialog("search")}>
        <Search aria-hidden />
        Search
        <kbd aria-hidden>/</kbd>
      </button>
      <nav aria-label="Screens">
        {NAVIGATION.map((group) => (
          <div key={group[0]}>
            {group.map((screen) => (
              <Entry key={screen} screen={screen} current={screen === current} overview={overview} />
            ))}
          </div>
        ))}
      </nav>
      {faults && (
        <button className="nav-entry" onClick={() => setDialog("faults")}>
          <FlaskConical aria-hidden />
          Break something
          {faultsOn > 0 && (
            <span className="count" data-tone="warn" title="Faults that are on">
              {faultsOn}
            </span>
          )}
        </button>
      )}
      <Identity />
      <footer>
        <Connection situation={situation} />
        <button className="icon-button zone" title="Times in UTC (t)" aria-pressed={utc} onClick={toggleUtc}>
          UTC
        </button>
        <ThemeButton />
        <button className="icon-button" title="Keys (?)" aria-label="Keys" onClick={() => setDialog("keys")}>
          <Keyboard aria-hidden />
        </button>
      </footer>
      {dialog === "search" && <Palette onClose={() => setDialog(null)} />}
      {dialog === "keys" && <KeysDialog onClose={() => setDialog(null)} />}
      {dialog === "faults" && faults && <FaultPanel faults={faults} onClose={() => setDialog(null)} />}
    </aside>
  );
}

function Entry({ screen, current, overview }: { screen: Screen; current: boolean; overview?: Overview }) {
  const { title, icon: Icon, key } = SCREENS[screen];
  const onServer = useIdentity() !== null;
  if (screen === "approvals" && !onServer && !current) return null;
  const needPerson = (overview?.counts ?? [])
    .filter(({ kind }) => HOMES[kind] === screen)
    .flatMap(({ states }) => states)
    .reduce((sum, { tone, count }) => (tone === "bad" ? sum + count : sum), 0);
  return (
    <a className="nav-entry" href={href({ screen })} aria-current={current && "page"} aria-keyshortcuts={key}>
      <Icon aria-hidden />
      {title}
      {needPerson > 0 && (
        <span className="count" data-tone="bad" title="Waiting for a person">
          {compact(needPerson)}
        </span>
      )}
    </a>
  );
}

function Connection({ situation }: { situation: Situation }) {
  const live = useStaleSince() === null && situation.alerts !== null;
  const engine = situation.engine === "sqlite" ? "SQLite" : "PostgreSQL";
  return (
    <div className="connection" title={`${engine}: ${situation.database}`}>
      <span className="dot" data-tone={live ? "good" : "bad"} />
      {live ? "Up to date" : "Not live"}
    </div>
  );
}

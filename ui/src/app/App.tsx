import { FileWarning } from "lucide-react";

import { useStaleSince } from "../api/clock";
import { useLastError, useLive, useOverview, useSituation } from "../api/queries";
import { Commands } from "../commands/Commands";
import { DetailPane } from "../detail/DetailPane";
import { Empty } from "../parts/Placeholder";
import { WaysOut } from "../setup/ProfileButton";
import { Stakes } from "../setup/Stakes";
import { AlertStrip } from "./AlertStrip";
import { Banners } from "./Banners";
import logo from "./logo.svg";
import { useRoute } from "./route";
import { SCREENS } from "./screens";
import { Sidebar } from "./Sidebar";

export function App() {
  const situation = useSituation();
  const error = useLastError(situation);
  const { screen, kind, id } = useRoute();
  const stale = useStaleSince() !== null;
  if (!situation.data) return error ? <CannotStart message={error.message} /> : <Starting />;

  // A link may name a screen that does not exist.
  const { View } = Object.hasOwn(SCREENS, screen) ? SCREENS[screen] : SCREENS.overview;
  return (
    <Commands>
      <div className="app" data-stale={stale}>
        <Sidebar situation={situation.data} />
        <div className="stage">
          <Stakes />
          <Banners situation={situation.data} />
          <div className="panes">
            <main>
              <View key={screen} />
            </main>
            {kind && id !== undefined && <DetailPane key={`${kind} ${id}`} kind={kind} id={id} />}
          </div>
          {screen !== "overview" && <AlertStrip alerts={situation.data.alerts ?? []} />}
        </div>
      </div>
    </Commands>
  );
}

function Starting() {
  // Asked at once, so that the first screen need not wait for a second round of answers.
  useOverview();
  useLive({ type: "attention" }, { enabled: useRoute().screen === "overview" });
  return (
    <main className="splash starting" aria-busy>
      <img src={logo} alt="" />
      <p className="faint">Starting…</p>
    </main>
  );
}

function CannotStart({ message }: { message: string }) {
  return (
    <main className="splash">
      <Empty icon={FileWarning} title="Unstuck cannot start">
        <pre className="verbatim" role="alert">
          {message}
        </pre>
        <p>Unstuck carries on by itself as soon as this is put right.</p>
        <WaysOut />
      </Empty>
    </main>
  );
}

// What this process sees for itself: stale data, a database that is away, no agent.

import { useMutation } from "@tanstack/react-query";

import { ask } from "../api/client";
import { useNow, useStaleSince } from "../api/clock";
import type { Situation } from "../api/generated";
import { refreshEverything } from "../api/queries";
import { SystemButton } from "../commands/SystemButton";
import { moment } from "../parts/format";
import { SEVERITY_TONES } from "../parts/State";
import { StaleSources } from "../screens/sources/StaleSources";
import { CreateTables } from "../setup/CreateTables";
import { Banner } from "./Banner";

export function Banners({ situation }: { situation: Situation }) {
  return (
    <div className="banners" role="alert">
      {situation.local_alerts.map((problem) => (
        <Banner
          key={problem.key}
          tone={SEVERITY_TONES[problem.severity]}
          title={problem.title}
          detail={problem.detail}
        >
          {problem.key === "agent-gone" && situation.can_start_agent && <StartAgent />}
          {problem.key === "database-unusable" && <CreateTables database={situation.database} />}
        </Banner>
      ))}
      {situation.system?.state === "paused" && (
        <Banner tone={situation.system.tone} title="Everything is paused" detail={situation.system.why ?? ""}>
          <SystemButton system={situation.system} verb="resume" />
        </Banner>
      )}
      <StaleSources />
      <Stale />
    </div>
  );
}

function Stale() {
  const [since, now] = [useStaleSince(), useNow()];
  if (since === null) return null;
  const detail = `What you see is from ${moment(since, now)}. Unstuck keeps trying to refresh it.`;
  return <Banner tone="warn" title="Not live" detail={detail} />;
}

function StartAgent() {
  const start = useMutation({ mutationFn: () => ask({ type: "start_agent" }), onSettled: refreshEverything });
  return (
    <>
      {start.error?.message}
      <button className="button small" disabled={start.isPending} onClick={() => start.mutate()}>
        Start an agent here
      </button>
    </>
  );
}

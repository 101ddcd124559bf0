import type { HealthReport, Period } from "../../api/generated";
import { useLive } from "../../api/queries";
import { go, useRoute } from "../../app/route";
import { Heading } from "../../parts/Heading";
import { Loaded } from "../../parts/Placeholder";
import { Figures } from "./Figures";
import { extent } from "./series";
import { Verdict } from "./Verdict";
import { WhoFixedWhat } from "./WhoFixedWhat";

const PERIODS: Record<Period, string> = {
  hour: "1 hour",
  day: "24 hours",
  week: "7 days",
  month: "30 days",
  quarter: "90 days",
};

export function Health() {
  const route = useRoute();
  const period = route.period ?? "hour";
  const report = useLive({ type: "health", period }, { every: 2000, smooth: true });
  return (
    <>
      <Heading title="Health">
        <div className="segments" role="group" aria-label="Period">
          {Object.entries(PERIODS).map(([each, name]) => (
            <button
              key={each}
              aria-pressed={each === period}
              onClick={() => go({ ...route, period: each as Period })}
            >
              {name}
            </button>
          ))}
        </div>
      </Heading>
      <div className="scroll">
        <Loaded query={report}>
          {(report) => (
            <div className="page health">
              <Verdict report={report} />
              <Figures report={report} />
              <Legend report={report} />
              <WhoFixedWhat report={report} />
            </div>
          )}
        </Loaded>
      </div>
    </>
  );
}

function Legend({ report }: { report: HealthReport }) {
  const { from, to } = extent(report);
  const watched = report.rollups.reduce((sum, { watched_ms }) => sum + watched_ms, 0);
  const unwatched = Math.max(0, Math.round(100 - (100 * watched) / (to - from)));
  return (
    <ul className="chart-legend faint">
      <li>
        <span className="mark alerts" data-tone="bad" /> An alert opened
      </li>
      <li>
        <span className="mark commands" /> Someone sent a command
      </li>
      <li>
        <span className="gap" /> No agent was watching ({unwatched}% of the time)
      </li>
    </ul>
  );
}

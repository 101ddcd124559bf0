import type { HealthReport } from "../../api/generated";
import { useOverview, useSituation } from "../../api/queries";
import { href } from "../../app/route";
import { count, countOf, span } from "../../parts/format";
import { ToneIcon } from "../../parts/State";

/** The answer to "Are we healthy?". An acknowledged or snoozed problem is still a problem. */
export function Verdict({ report }: { report: HealthReport }) {
  const local = useSituation().data?.local_alerts;
  const alerts = useOverview().data?.counts.find(({ kind }) => kind === "alert")?.states;
  if (!local || !alerts) return <div className="verdict-line" />;
  const lasting = alerts.filter(({ tone, count }) => count > 0 && (tone === "bad" || tone === "warn"));
  const problems = lasting.reduce((sum, state) => sum + state.count, local.length);
  const tone = problems === 0 ? "good" : local.length > 0 ? "bad" : (lasting[0]?.tone ?? "bad");
  return (
    <section className="verdict-line" aria-label="Verdict" data-tone={tone}>
      <ToneIcon tone={tone} />
      <h2>
        {problems === 0 ? (
          "Healthy"
        ) : (
          <a className="link" href={href({ screen: "alerts", state: lasting[0]?.state })}>
            Not healthy: {countOf(problems, "problem")}
          </a>
        )}
      </h2>
      <p>{backlog(report)}</p>
    </section>
  );
}

function backlog({ now, trend }: HealthReport): string {
  if (now.levels.backlog === 0) return "No message is waiting.";
  if (!trend) return "The backlog has not been watched for long enough to show a trend.";
  const pace = `${count(Math.round(Math.abs(trend.per_minute)))} a minute`;
  if (trend.drains_in_seconds !== null) {
    return `The backlog is draining by ${pace}, and will be gone in about ${span(trend.drains_in_seconds * 1000)}.`;
  }
  return trend.per_minute > 0 ? `The backlog is growing by ${pace}.` : "The backlog is holding steady.";
}

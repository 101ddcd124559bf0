import type { DetailOf } from "../../api/client";
import { useNow } from "../../api/clock";
import type { RunFacts, StepRecord, Tone } from "../../api/generated";
import { Fact, Facts, Section } from "../../parts/Facts";
import { elapsed, label } from "../../parts/format";
import { ItemLink } from "../../parts/ItemLink";
import { Note } from "../../parts/Note";
import { When } from "../../parts/Time";
import { OriginFacts } from "../sources/OriginFacts";

export function RunDetail({ item: { tone, source, facts, more } }: { item: DetailOf<"run"> }) {
  return (
    <>
      <Facts>
        <OriginFacts source={source} origin={facts.origin} />
        <Fact name="Activity">
          {facts.origin ? facts.activity : <ItemLink kind="activity" id={facts.activity} />}
        </Fact>
        <Fact name={facts.extra ? "Asked for" : "Scheduled"}>
          <When at={facts.scheduled_at} />
        </Fact>
        <Fact name="Run time">
          {facts.started_at && <RunTime facts={facts} from={facts.started_at} tone={tone} />}
        </Fact>
        <Fact name="Next attempt">{facts.next_attempt_at && <When at={facts.next_attempt_at} />}</Fact>
      </Facts>
      {more.steps.length > 0 && (
        <Section title="Attempts, latest first">
          <ul className="card entries">
            {more.steps.map((step) => <Step key={`${step.started_at} ${step.step}`} step={step} />).reverse()}
          </ul>
        </Section>
      )}
    </>
  );
}

function RunTime({ facts, from, tone }: { facts: RunFacts; from: string; tone: Tone }) {
  const now = useNow();
  const start = Date.parse(from);
  if (facts.next_attempt_at) return <span className="muted">Between attempts</span>;
  const took = (facts.ended_at ? Date.parse(facts.ended_at) : now) - start;
  if (!facts.limit_at) return elapsed(took);
  const allowed = Date.parse(facts.limit_at) - start;
  return (
    <>
      {elapsed(took)} <span className="faint">of {elapsed(allowed)} allowed</span>
      <div className="meter" data-tone={tone}>
        <div style={{ width: `${Math.min(100, (100 * took) / allowed)}%` }} />
      </div>
    </>
  );
}

function Step({ step }: { step: StepRecord }) {
  const { attempt, runner, started_at, ended_at, outcome, detail, output, refused_result } = step;
  return (
    <li>
      <header>
        <strong>
          {label(step.step)} {attempt > 0 && <span className="faint">attempt {attempt}</span>}
        </strong>
        <span className="muted">
          {label(outcome ?? "running")}
          {ended_at && `, ${elapsed(Date.parse(ended_at) - Date.parse(started_at))}`}
        </span>
      </header>
      <p className="muted">
        On {runner}
        {detail && `: ${detail}`}
      </p>
      {output && (
        <pre className="verbatim" tabIndex={0}>
          {output}
        </pre>
      )}
      {refused_result && <Note tone="warn">Its result came too late, and was refused: {refused_result}</Note>}
    </li>
  );
}

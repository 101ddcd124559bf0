import { createContext, type ReactNode, use } from "react";

import type { HealthReport, Mark, Tone } from "../../api/generated";
import { href, type Route, useRoute } from "../../app/route";
import { count, moment } from "../../parts/format";
import { ToneIcon } from "../../parts/State";
import { Plot } from "./Plot";
import { extent, gaps, highest, type Stretch } from "./series";

interface Shared {
  report: HealthReport;
  /** The time under the pointer. Every chart follows it. */
  pointed: number | null;
  point: (time: number | null) => void;
}

export const Charts = createContext<Shared | null>(null);

interface Props {
  name: string;
  figure: string;
  /** The rows behind the figure. */
  to: Route;
  tone?: Tone;
  stretches: Stretch[];
  /** The first chart is wider, and its marks are the ones that the keyboard reaches. */
  first?: boolean;
  children: ReactNode;
}

export function Chart({ name, figure, to, tone, stretches, first = false, children }: Props) {
  const shared = use(Charts);
  if (!shared) return null;
  const { report, pointed, point } = shared;
  const whole = extent(report);
  const share = (time: number) => `${String((100 * (time - whole.from)) / (whole.to - whole.from))}%`;
  const within = ({ from, to }: { from: number; to: number }) =>
    pointed !== null && from <= pointed && pointed < to;
  const [peak, unwatched] = [highest(stretches), gaps(report)];
  const marks = (sort: "alerts" | "commands") =>
    report[sort].map((mark) => (
      <Marker
        key={mark.first_at}
        {...{ mark, sort, first }}
        now={whole.to}
        left={share(Date.parse(mark.first_at))}
      />
    ));

  return (
    <section className="card chart" aria-label={name} data-first={first}>
      <a href={href(to)}>
        <h2>{name}</h2>
        <span className="figure">
          {figure}
          {tone && <ToneIcon tone={tone} />}
        </span>
      </a>
      <p className="faint">
        {pointed === null ? (
          children
        ) : (
          <>
            <strong>
              {stretches.find(within)?.text ?? (unwatched.some(within) ? "Not watched" : "None")}
            </strong>{" "}
            at {moment(pointed, whole.to)}
          </>
        )}
      </p>
      <div
        className="drawing"
        onPointerMove={({ clientX, currentTarget }) => {
          const { left, width } = currentTarget.getBoundingClientRect();
          point(whole.from + ((clientX - left) / width) * (whole.to - whole.from));
        }}
        onPointerLeave={() => point(null)}
      >
        {unwatched.map(({ from, to }) => (
          <div key={to} className="gap" style={{ left: share(from), width: share(whole.from + to - from) }} />
        ))}
        <Plot stretches={stretches} {...whole} />
        {peak && peak.value > 0 && <span className="peak">Peak {peak.text}</span>}
        {pointed !== null && <div className="rule" style={{ left: share(pointed) }} />}
        {marks("alerts")}
        {marks("commands")}
      </div>
    </section>
  );
}

function Marker(props: {
  mark: Mark;
  sort: "alerts" | "commands";
  left: string;
  first: boolean;
  now: number;
}) {
  const { mark, sort, left, first, now } = props;
  const route = useRoute();
  const at = Date.parse(mark.first_at);
  const others = mark.count > 1 ? `, and ${count(mark.count - 1)} more` : "";
  const name = `${sort === "alerts" ? "Alert" : "Command"} at ${moment(at, now)}. ${mark.label}${others}`;
  // An alert that has reopened since is listed under its latest opening.
  const until = sort === "commands" ? new Date(Date.parse(mark.last_at) + 1).toISOString() : undefined;
  const place: Route =
    mark.count > 1
      ? { screen: sort, from: mark.first_at, to: until }
      : { ...route, kind: mark.kind, id: mark.id };
  return (
    <a
      className={`mark ${sort}`}
      href={href(place)}
      style={{ left }}
      title={name}
      aria-label={name}
      aria-hidden={!first}
      tabIndex={first ? undefined : -1}
      data-tone={sort === "alerts" ? "bad" : undefined}
    />
  );
}

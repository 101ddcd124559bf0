// The timeline: a lane for each activity, with its runs drawn against their limits.

import type { RunBar, Timeline, TimelineRow } from "../../api/generated";
import { openItem, useRoute } from "../../app/route";
import { countOf, elapsed, label, moment } from "../../parts/format";
import { ToneIcon } from "../../parts/State";
import { ticks } from "./axis";

interface Scale {
  now: number;
  /** From 0 to 100. */
  place: (at: number) => number;
  between: (from: number, until: number) => { left: string; width: string };
}

/** How much of the width, out of 100, a tick's label keeps clear of "Now" and of each edge. */
const [CLEAR_OF_NOW, CLEAR_OF_EDGE] = [12, 6];

export function Lanes({ timeline }: { timeline: Timeline }) {
  const [now, from, until] = [
    Date.parse(timeline.now),
    Date.parse(timeline.from),
    Date.parse(timeline.until),
  ];
  const place = (at: number) => Math.min(100, Math.max(0, (100 * (at - from)) / (until - from)));
  const between = (start: number, end: number) => ({
    left: `${place(start)}%`,
    width: `${place(end) - place(start)}%`,
  });
  const marks = ticks(from, until).map(({ at, text }) => ({ at, text, left: place(at) }));
  const hasRoom = (left: number) =>
    Math.abs(left - place(now)) > CLEAR_OF_NOW && Math.min(left, 100 - left) > CLEAR_OF_EDGE;

  return (
    <section aria-label="Timeline of runs">
      <div className="grid" aria-hidden>
        <div className="future" style={between(now, until)} />
        {marks.map(({ at, left }) => (
          <i key={at} style={{ left: `${left}%` }} />
        ))}
      </div>
      <div className="lane axis" aria-hidden>
        <span className="faint">Activity</span>
        <div className="track">
          {marks.map(
            ({ at, text, left }) =>
              hasRoom(left) && (
                <span key={at} style={{ left: `${left}%` }}>
                  {text}
                </span>
              ),
          )}
          <strong style={{ left: `${place(now)}%` }}>Now</strong>
        </div>
      </div>
      {timeline.rows.map((row) => (
        <Lane key={row.activity.id} row={row} scale={{ now, place, between }} />
      ))}
    </section>
  );
}

function Lane({
  row: { activity, runs, coming, cut_before, cut_after },
  scale,
}: {
  row: TimelineRow;
  scale: Scale;
}) {
  const route = useRoute();
  const { now, place, between } = scale;
  const { id, title, tone, state, facts } = activity;
  return (
    <div className="lane" aria-current={route.kind === "activity" && route.id === id}>
      <button
        className="name"
        title={[facts.schedule_in_words, activity.why].join("\n")}
        onClick={() => openItem("activity", id)}
      >
        <ToneIcon tone={tone} />
        <span>
          <strong>{title}</strong>
          <span className="faint">{facts.next ? facts.schedule_in_words : label(state)}</span>
        </span>
      </button>
      <div className="track">
        {cut_before && (
          <span className="cut" style={between(0, Date.parse(cut_before))} title="Too many runs to draw" />
        )}
        {cut_after && (
          <span
            className="cut"
            style={between(Date.parse(cut_after), Infinity)}
            title="Too many times to draw"
          />
        )}
        {coming.map(Date.parse).map((at) => (
          <span
            key={at}
            className="coming"
            data-tone={at < now - 2000 ? "warn" : "quiet"}
            style={{ left: `${place(at)}%` }}
            title={`${at < now ? "Overdue since" : "Due at"} ${moment(at, now)}`}
          />
        ))}
        {runs.map((run) => (
          <Bar key={run.id} run={run} scale={scale} selected={route.kind === "run" && route.id === run.id} />
        ))}
      </div>
    </div>
  );
}

function Bar({
  run,
  scale: { now, place, between },
  selected,
}: {
  run: RunBar;
  scale: Scale;
  selected: boolean;
}) {
  const start = Date.parse(run.started_at ?? run.scheduled_at);
  const end = run.ended_at ? Date.parse(run.ended_at) : now;
  const limit = run.limit_at ? Date.parse(run.limit_at) : null;
  const words = [
    `${label(run.state)}, scheduled for ${moment(Date.parse(run.scheduled_at), now)}`,
    limit && `${elapsed(end - start)} of ${elapsed(limit - start)} allowed`,
    run.attempts > 1 && countOf(run.attempts, "attempt"),
  ];
  const description = words.filter(Boolean).join("\n");
  const showsLimit = selected || !run.ended_at || (limit !== null && end >= limit);
  return (
    <>
      {limit && showsLimit && (
        <span
          className={place(limit) < 100 ? "limit" : "limit beyond"}
          data-tone={run.tone}
          style={between(start, limit)}
        />
      )}
      {/* The list below reaches every run by keyboard. */}
      <button
        className="run"
        tabIndex={-1}
        data-tone={run.tone}
        aria-current={selected}
        aria-label={description}
        title={description}
        style={between(start, run.started_at ? end : start)}
        onClick={() => openItem("run", run.id)}
      />
    </>
  );
}

export function Legend() {
  return (
    <div className="legend" aria-hidden>
      <span className="run" data-tone="good" /> Ran
      <span className="run" data-tone="busy" /> Running
      <span className="run" data-tone="bad" /> Needs a person
      <span className="limit" data-tone="quiet" /> Limit
      <span className="coming" data-tone="quiet" /> Coming
    </div>
  );
}

import { CalendarClock } from "lucide-react";
import { useState } from "react";

import type { Timeline } from "../../api/generated";
import { useLive } from "../../api/queries";
import { ExportButton } from "../../lists/ExportButton";
import { ItemList } from "../../lists/ItemList";
import { Heading } from "../../parts/Heading";
import { Empty, Loaded } from "../../parts/Placeholder";
import { Lanes, Legend } from "./Lanes";

const REACHES = { "5m": 300, "1h": 3600, "1d": 86_400, "7d": 604_800 };
const PAGE = 25;
const MOST_RUNS_IN_A_LANE = 100;

export function Schedule() {
  const [chosen, setReach] = useState<number>();
  const reach = chosen ?? REACHES["1d"];
  // Where each page so far began.
  const [pages, setPages] = useState<string[]>([]);
  const activities = { limit: PAGE, after: pages.at(-1) };
  const timeline = useLive(
    { type: "timeline", seconds_back: reach * 0.8, seconds_ahead: reach * 0.2, activities },
    { smooth: true },
  );
  const next = timeline.data?.next;
  if (chosen === undefined && timeline.data?.rows.length) setReach(fittingReach(timeline.data));
  // The first answer only says which reach fits. Drawing its whole day would be wasted.
  const [fitted, setFitted] = useState(false);
  if (!fitted && chosen !== undefined && !timeline.isPlaceholderData) setFitted(true);

  return (
    <>
      <Heading title="Schedule">
        <Legend />
        <div className="segments" role="group" aria-label="Time shown">
          {Object.entries(REACHES).map(([name, seconds]) => (
            <button key={name} aria-pressed={seconds === reach} onClick={() => setReach(seconds)}>
              {name}
            </button>
          ))}
        </div>
        <ExportButton name="activities" what={{ items: "activity" }} query={{}} />
      </Heading>
      <Loaded query={timeline}>
        {(timeline) =>
          timeline.rows.length + pages.length === 0 ? (
            <NoActivities />
          ) : (
            <>
              <div className="lanes">
                {fitted && <Lanes timeline={timeline} />}
                {(next ?? pages.length > 0) && (
                  <footer>
                    <button
                      className="button small"
                      disabled={!pages.length}
                      onClick={() => setPages(pages.slice(0, -1))}
                    >
                      Previous
                    </button>
                    <button
                      className="button small"
                      disabled={!next}
                      onClick={() => next && setPages([...pages, next])}
                    >
                      More activities
                    </button>
                  </footer>
                )}
              </div>
              <ItemList
                kind="run"
                name="runs"
                empty={<Empty icon={CalendarClock} title="Nothing has run yet" />}
              />
            </>
          )
        }
      </Loaded>
    </>
  );
}

/** Short enough to tell the runs of the most frequent activity apart, and a day at most. */
function fittingReach({ rows }: Timeline): number {
  const gaps = rows.map(({ coming: [one, next] }) =>
    one && next ? Date.parse(next) - Date.parse(one) : Infinity,
  );
  const fits = (seconds: number) => (seconds * 1000) / Math.min(...gaps) <= MOST_RUNS_IN_A_LANE;
  return [REACHES["1d"], REACHES["1h"]].find(fits) ?? REACHES["5m"];
}

function NoActivities() {
  return (
    <Empty icon={CalendarClock} title="No activities yet">
      <p>Add one to the config, and restart the agent.</p>
      <pre className="verbatim">
        {'[[activity]]\nname = "import-rates"\nschedule = "0 6 * * *"\ncommand = ["./import-rates"]'}
      </pre>
    </Empty>
  );
}

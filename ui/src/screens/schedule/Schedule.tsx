import { CalendarClock } from "lucide-react";
import { useState } from "react";

import { useLive } from "../../api/queries";
import { ItemList } from "../../lists/ItemList";
import { Heading } from "../../parts/Heading";
import { Empty, Loaded } from "../../parts/Placeholder";
import { Lanes, Legend } from "./Lanes";

const REACHES = { "5m": 300, "1h": 3600, "1d": 86_400, "7d": 604_800 };
const PAGE = 25;

export function Schedule() {
  const [reach, setReach] = useState(REACHES["5m"]);
  // Where each page so far began.
  const [pages, setPages] = useState<string[]>([]);
  const activities = { limit: PAGE, after: pages.at(-1) };
  const timeline = useLive(
    { type: "timeline", seconds_back: reach * 0.8, seconds_ahead: reach * 0.2, activities },
    { smooth: true },
  );
  const next = timeline.data?.next;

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
      </Heading>
      <Loaded query={timeline}>
        {(timeline) =>
          timeline.rows.length + pages.length === 0 ? (
            <NoActivities />
          ) : (
            <>
              <div className="lanes">
                <Lanes timeline={timeline} />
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

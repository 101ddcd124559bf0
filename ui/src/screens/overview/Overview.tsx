import type { Overview as Figures } from "../../api/generated";
import { useLive, useOverview } from "../../api/queries";
import { href, openItem } from "../../app/route";
import { ExportButton } from "../../lists/ExportButton";
import { Section } from "../../parts/Facts";
import { countOf } from "../../parts/format";
import { Heading } from "../../parts/Heading";
import { Loaded } from "../../parts/Placeholder";
import { CommandRow } from "../CommandLog";
import { Destinations } from "../outbox/Destinations";
import { Attention } from "./Attention";
import { inState } from "./counts";
import { Running } from "./Running";
import { Tiles } from "./Tiles";

export function Overview() {
  const [overview, attention] = [useOverview(), useLive({ type: "attention" })];
  return (
    <>
      <Heading title="Needs attention">{overview.data && <AlertCounts overview={overview.data} />}</Heading>
      <div className="scroll">
        <Loaded query={overview}>
          {(overview) => (
            <div className="page">
              <Tiles overview={overview} />
              <Running />
              <Loaded query={attention}>
                {(attention) => (
                  <>
                    <Attention attention={attention} overview={overview} />
                    {overview.destinations.length > 0 && (
                      <Section
                        title="Destinations"
                        aside={
                          <ExportButton name="destinations" what={{ items: "destination" }} query={{}} />
                        }
                      >
                        <div className="card">
                          <Destinations destinations={overview.destinations} />
                        </div>
                      </Section>
                    )}
                    <LatestCommands />
                  </>
                )}
              </Loaded>
            </div>
          )}
        </Loaded>
      </div>
    </>
  );
}

function AlertCounts({ overview }: { overview: Figures }) {
  return (
    <p className="status">
      {["open", "acknowledged", "snoozed"].map((state) => {
        const count = inState(overview, "alert", state);
        return (
          count > 0 && (
            <a key={state} className="link" href={href({ screen: "alerts", state })}>
              {countOf(count, `${state} alert`)}
            </a>
          )
        );
      })}
    </p>
  );
}

function LatestCommands() {
  const commands = useLive({ type: "commands", query: { limit: 5 } }).data?.items ?? [];
  if (commands.length === 0) return null;
  const all = (
    <a className="link" href={href({ screen: "commands" })}>
      Command log
    </a>
  );
  return (
    <Section title="Who did what" aside={all}>
      <ul className="card">
        {commands.map((command) => (
          <li key={command.id}>
            <CommandRow command={command} onOpen={() => openItem(command.kind, command.target)} />
          </li>
        ))}
      </ul>
    </Section>
  );
}

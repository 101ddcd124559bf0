import { useLive, useOverview } from "../../api/queries";
import { href, openItem } from "../../app/route";
import { Section } from "../../parts/Facts";
import { Heading } from "../../parts/Heading";
import { Loaded } from "../../parts/Placeholder";
import { CommandRow } from "../CommandLog";
import { Destinations } from "../outbox/Destinations";
import { Attention } from "./Attention";
import { Tiles } from "./Tiles";

export function Overview() {
  return (
    <>
      <Heading title="Needs attention" />
      <div className="scroll">
        <Loaded query={useOverview()}>
          {(overview) => (
            <div className="page">
              <Tiles overview={overview} />
              <Attention overview={overview} />
              {overview.destinations.length > 0 && (
                <Section title="Destinations">
                  <div className="card">
                    <Destinations destinations={overview.destinations} />
                  </div>
                </Section>
              )}
              <LatestCommands />
            </div>
          )}
        </Loaded>
      </div>
    </>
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

import type { DestinationFacts, Item } from "../../api/generated";
import { openItem, useRoute } from "../../app/route";
import { ActionButton } from "../../commands/ActionButton";
import { count, label } from "../../parts/format";
import { ToneIcon } from "../../parts/State";
import { Age } from "../../parts/Time";
import { Drain, rate } from "./pace";
import { Trend } from "./Trend";

export function Destinations({ destinations }: { destinations: Item<DestinationFacts>[] }) {
  return (
    <div className="destinations">
      <table className="table" aria-label="Destinations">
        <thead>
          <tr>
            <th>Destination</th>
            <td className="optional" />
            <th className="number">Backlog</th>
            <th className="number">Oldest</th>
            <th className="number optional">In/s</th>
            <th className="number optional">Out/s</th>
            <th className="number last">Drains in</th>
            <td className="optional" />
          </tr>
        </thead>
        <tbody>
          {destinations.map((destination) => (
            <Destination key={destination.id} destination={destination} />
          ))}
        </tbody>
      </table>
    </div>
  );
}

function Destination({ destination }: { destination: Item<DestinationFacts> }) {
  const route = useRoute();
  const { id, title, state, tone, actions, facts } = destination;
  const toggle = actions.find((action) => action.allowed && !action.dangerous);
  return (
    <tr
      aria-current={route.kind === "destination" && route.id === id}
      onClick={() => openItem("destination", id)}
    >
      <td className="wide">
        <button className="name" data-tone={tone}>
          <ToneIcon tone={tone} />
          <strong>{title}</strong>
          <span className={tone === "good" ? "faint" : "toned"}>{label(state)}</span>
          <span className="faint optional">{tone !== "good" && facts.last_error}</span>
        </button>
      </td>
      <td className="optional">
        <Trend destination={id} />
      </td>
      <td className="number">{count(facts.backlog)}</td>
      <td className="number">
        {facts.oldest_at ? <Age at={facts.oldest_at} /> : <span className="faint">–</span>}
      </td>
      <td className="number optional">{rate(facts.in_per_second)}</td>
      <td className="number optional">{rate(facts.out_per_second)}</td>
      <td className="number last">
        {" "}
        <Drain facts={facts} />
      </td>
      <td className="number optional">
        {toggle && <ActionButton kind="destination" item={destination} action={toggle} small />}
      </td>
    </tr>
  );
}

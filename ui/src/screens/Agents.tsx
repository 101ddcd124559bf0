import { Bot } from "lucide-react";

import type { Agent, AgentState, Tone } from "../api/generated";
import { useLive, useSituation } from "../api/queries";
import { SystemButton } from "../commands/SystemButton";
import { capital, count } from "../parts/format";
import { Heading } from "../parts/Heading";
import { Empty, Loaded } from "../parts/Placeholder";
import { Badge } from "../parts/State";
import { Ago, Moment } from "../parts/Time";

const TONES: Record<AgentState, Tone> = { alive: "good", gone: "warn", stopped: "quiet", crashed: "bad" };

const MOST_LINES = 10;

export function Agents() {
  const agents = useLive({ type: "agents" });
  const situation = useSituation();
  return (
    <>
      <Heading title="Agents">
        <SystemButton system={situation.data?.system} verb="pause" />
      </Heading>
      <div className="scroll">
        <Loaded query={agents}>
          {(agents) => (agents.length > 0 ? <Table agents={agents} /> : <None />)}
        </Loaded>
      </div>
    </>
  );
}

function None() {
  return (
    <Empty icon={Bot} title="No agent has joined yet">
      <p>
        Agents deliver messages, run activities and reconcile orders. Run <code>unstuck agent</code> on any
        machine that reaches this database.
      </p>
    </Empty>
  );
}

function Table({ agents }: { agents: Agent[] }) {
  return (
    <table className="table agents" aria-label="Agents">
      <thead>
        <tr>
          <th>Agent</th>
          <th>State</th>
          <th>Doing</th>
          <th className="number">Started</th>
          <th className="number">Last seen</th>
        </tr>
      </thead>
      <tbody>
        {agents.map((agent) => (
          <tr key={agent.id}>
            <td>
              <strong>{agent.name}</strong>
              <p className="faint">
                {agent.host}, process {agent.pid}
              </p>
            </td>
            <td>
              <Badge tone={TONES[agent.state]} state={agent.state} />
            </td>
            <td className="wide">
              <Doing agent={agent} />
            </td>
            <td className="number">
              <Moment at={agent.started_at} />
            </td>
            <td className="number">
              <Ago at={agent.seen_at} />
            </td>
          </tr>
        ))}
      </tbody>
    </table>
  );
}

function Doing({ agent: { state, doing, crash_cause } }: { agent: Agent }) {
  if (doing.length > 0) {
    const more = doing.length - MOST_LINES;
    return (
      <>
        {doing.slice(0, MOST_LINES).map((work) => (
          <p key={work}>{capital(work)}</p>
        ))}
        {more > 0 && <p className="faint">and {count(more)} more</p>}
      </>
    );
  }
  const idle = {
    alive: "Waiting for work",
    gone: "It went silent, and its lease ran out",
    stopped: "",
    crashed: "",
  };
  return <span className="muted">{crash_cause ?? idle[state]}</span>;
}

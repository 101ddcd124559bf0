import { useMutation } from "@tanstack/react-query";
import { Database, FlaskConical, type LucideIcon, MoonStar, Server, TableProperties } from "lucide-react";
import { useState } from "react";

import type { Desk } from "../api/generated";
import logo from "../app/logo.svg";
import { Wizard } from "./attach/Wizard";
import { switchBy } from "./client";
import { Connect } from "./Connect";
import { Problem } from "./fields";
import { ProfileList } from "./ProfileList";

type Way = "attach" | "database" | "server";

export function Welcome({ desk, onCancel }: { desk: Desk; onCancel?: () => void }) {
  const [way, setWay] = useState<Way | null>(null);
  const demo = useMutation({ mutationFn: () => switchBy({ type: "open_demo" }) });
  const back = () => setWay(null);
  if (way === "attach") return <Wizard newProfile onBack={back} />;
  if (way) return <Connect onServer={way === "server"} onBack={back} />;

  return (
    <main className="sheet welcome">
      <div>
        <header>
          <img src={logo} alt="" />
          <h1>{onCancel ? "Add a profile" : "Welcome to Unstuck"}</h1>
          <p className="muted">
            See which jobs, messages, orders and payments are stuck, and fix them safely.
          </p>
        </header>
        <div className="ways">
          <WayIn
            icon={FlaskConical}
            title="Try the demo"
            onClick={() => demo.isPending || demo.mutate()}
            first
          >
            A simulated shop with things to fix. It touches nothing of yours.
          </WayIn>
          <WayIn icon={TableProperties} title="Attach my database" onClick={() => setWay("attach")}>
            Watch the orders, outbox and jobs that you already have. Unstuck only reads them.
          </WayIn>
          <WayIn icon={Database} title="Open an Unstuck database" onClick={() => setWay("database")}>
            The PostgreSQL or SQLite that your agents work on, or a new one.
          </WayIn>
          <WayIn icon={Server} title="Connect to a team server" onClick={() => setWay("server")}>
            With an address and your token. You need no database password or Stripe key.
          </WayIn>
        </div>
        <Problem error={demo.error} />
        <p className="awake">
          <MoonStar aria-hidden />
          <span>
            A laptop watches only while it is awake and Unstuck is running. To be watched at night too, run{" "}
            <code>unstuck serve</code> on a machine that stays on, and connect to it.
          </span>
        </p>
        {onCancel ? (
          <button className="button" onClick={onCancel}>
            Cancel
          </button>
        ) : (
          desk.profiles.length > 0 && <ProfileList desk={desk} />
        )}
      </div>
    </main>
  );
}

function WayIn(props: {
  icon: LucideIcon;
  title: string;
  first?: boolean;
  onClick: () => void;
  children: string;
}) {
  const { icon: Icon, title, first, onClick, children } = props;
  return (
    <button onClick={onClick} autoFocus={first}>
      <Icon aria-hidden />
      <strong>{title}</strong>
      <span className="muted">{children}</span>
    </button>
  );
}

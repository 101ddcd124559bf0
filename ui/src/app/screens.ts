import {
  Activity,
  Bell,
  Bot,
  CalendarClock,
  CreditCard,
  Database,
  Headset,
  Layers,
  type LucideIcon,
  Package,
  ScrollText,
  SearchCheck,
  Send,
  Settings2,
  Siren,
  UserRoundCheck,
} from "lucide-react";
import type { ComponentType } from "react";

import { onDesktop } from "../api/desktop";
import { later } from "../parts/later";
import { Agents } from "../screens/Agents";
import { Alerts } from "../screens/alerts/Alerts";
import { Bulks } from "../screens/Bulks";
import { CommandLog } from "../screens/CommandLog";
import { Findings, Orders, Payments } from "../screens/money/lists";
import { Outbox } from "../screens/outbox/Outbox";
import { Overview } from "../screens/overview/Overview";
import { Schedule } from "../screens/schedule/Schedule";
import { Sources } from "../screens/sources/Sources";
import { Support } from "../screens/support/Support";
import { Approvals } from "../team/Approvals";
import type { Screen } from "./route";

const Health = later(() => import("../screens/health/Health").then((module) => module.Health));
const Settings = later(() => import("../setup/Settings").then((module) => module.Settings));

export const SCREENS: Record<Screen, { title: string; icon: LucideIcon; key: string; View: ComponentType }> =
  {
    overview: { title: "Needs attention", icon: Siren, key: "1", View: Overview },
    health: { title: "Health", icon: Activity, key: "h", View: Health },
    support: { title: "Support desk", icon: Headset, key: "s", View: Support },
    schedule: { title: "Schedule", icon: CalendarClock, key: "2", View: Schedule },
    outbox: { title: "Outbox", icon: Send, key: "3", View: Outbox },
    orders: { title: "Orders", icon: Package, key: "4", View: Orders },
    payments: { title: "Payments", icon: CreditCard, key: "5", View: Payments },
    findings: { title: "Findings", icon: SearchCheck, key: "6", View: Findings },
    alerts: { title: "Alerts", icon: Bell, key: "7", View: Alerts },
    approvals: { title: "Approvals", icon: UserRoundCheck, key: "v", View: Approvals },
    sources: { title: "Sources", icon: Database, key: "0", View: Sources },
    agents: { title: "Agents", icon: Bot, key: "8", View: Agents },
    bulks: { title: "Bulk commands", icon: Layers, key: "b", View: Bulks },
    commands: { title: "Command log", icon: ScrollText, key: "9", View: CommandLog },
    settings: { title: "Settings", icon: Settings2, key: ",", View: Settings },
  };

export const NAVIGATION: Screen[][] = [
  ["overview", "health", "support"],
  ["schedule", "outbox", "orders", "payments", "findings"],
  ["alerts", "approvals", "sources", "agents", "bulks", "commands"],
  ...(onDesktop ? [["settings" as const]] : []),
];

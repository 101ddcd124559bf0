import { Bell, Bot, CalendarClock, Gauge, type LucideIcon, ScrollText, Send } from "lucide-react";
import type { ComponentType } from "react";

import { Agents } from "../screens/Agents";
import { Alerts } from "../screens/alerts/Alerts";
import { CommandLog } from "../screens/CommandLog";
import { Outbox } from "../screens/outbox/Outbox";
import { Overview } from "../screens/overview/Overview";
import { Schedule } from "../screens/schedule/Schedule";
import type { Screen } from "./route";

export const SCREENS: Record<Screen, { title: string; icon: LucideIcon; key: string; View: ComponentType }> =
  {
    overview: { title: "Overview", icon: Gauge, key: "1", View: Overview },
    schedule: { title: "Schedule", icon: CalendarClock, key: "2", View: Schedule },
    outbox: { title: "Outbox", icon: Send, key: "3", View: Outbox },
    alerts: { title: "Alerts", icon: Bell, key: "7", View: Alerts },
    agents: { title: "Agents", icon: Bot, key: "8", View: Agents },
    commands: { title: "Command log", icon: ScrollText, key: "9", View: CommandLog },
  };

export const NAVIGATION: Screen[][] = [
  ["overview"],
  ["schedule", "outbox"],
  ["alerts", "agents", "commands"],
];

import type { Category } from "../../api/generated";

export const CATEGORIES: Record<Category, { name: string; covers: string }> = {
  payments: { name: "Payments", covers: "Double charges, failed refunds, Stripe out of reach" },
  orders: { name: "Orders", covers: "Orders that are stuck or cannot be undone" },
  outbox: { name: "Outbox", covers: "A destination down, a backlog that is old or growing" },
  schedule: { name: "Schedule", covers: "Runs that failed, are overdue or never started" },
  sources: { name: "Attached tables", covers: "Trouble in them, or in reading them" },
  agents: { name: "Agents", covers: "A watchdog trip, a crash, no agent running" },
  database: { name: "Database", covers: "The database or the team's server out of reach" },
};

// What a window asks. Each call of a question picks other rows, anywhere in the history.
import { type Question, list } from "../harness/server.ts";
import { FIRST_NAMES, LOCKED, type Size } from "./seed.ts";

const upTo = (most: number): string => String(1 + Math.floor(Math.random() * most));
const letter = (): string => String.fromCharCode(96 + Number(upTo(26)));
const pick = <T>(all: T[]): T => all[Number(upTo(all.length)) - 1];
const daysAgo = (most: number): number => Date.now() - Math.round(Math.random() * most * 86_400_000);
const support = (text: string): Question => ({ type: "support", text, ask_stripe: false });

export function questions({ messages, orders, payments }: Size, messageIds: string[]): Record<string, () => Question> {
  const email = (): string => `c${upTo(200_000)}@example.com`;
  const name = (): string => `${pick(FIRST_NAMES)} ${letter()}ae${letter()}${letter()}son`;
  const anyState = (...states: string[]): object => ({ state: pick([null, ...states]) });
  return {
    overview: () => ({ type: "overview" }),
    attention: () => ({ type: "attention" }),
    health: () => ({ type: "health", period: "day" }),
    commands: () => ({ type: "commands", query: {} }),
    messages: () => list("message", anyState("stuck", "sent", "pending", "retrying", "held", "failed")),
    messages_deep: () => list("message", { ...anyState("stuck", "sent"), after: `${upTo(messages)}:` }),
    messages_cause: () => list("message", { state: "stuck", place: "invoicing", cause: pick([LOCKED, `HTTP 41${upTo(9)}`]) }),
    messages_key: () => list("message", { search: `ord_${upTo(orders)}` }),
    messages_text: () => list("message", { ...anyState("stuck"), search: `absent${upTo(999)}` }),
    orders: () => list("order", { ...anyState("stuck", "paid", "open"), after: `${String(daysAgo(120))}:` }),
    orders_text: () => list("order", { search: `absent${upTo(999)}` }),
    payments: () => list("payment", { after: `${String(daysAgo(30))}:` }),
    search: () => ({ type: "search", text: pick([`ord_${upTo(orders)}`, email(), pick(messageIds), `absent${upTo(999)}`]) }),
    support: () => support(pick([email(), `ord_${upTo(orders)}`, name(), String(999 + Number(upTo(9000))), "$42.00"])),
    message: () => ({ type: "show", kind: "message", id: pick(messageIds) }),
    order: () => ({ type: "show", kind: "order", id: `ord_${upTo(orders)}` }),
    payment: () => ({ type: "show", kind: "payment", id: `ch_${String(orders + 1 - Number(upTo(payments)))}` }),
  };
}

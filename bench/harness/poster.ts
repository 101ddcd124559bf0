// How the peers call the receiver: over 64 kept connections, as Unstuck does.
import { Pool } from "undici";

export function poster(receiver: string): (payload: unknown) => Promise<void> {
  const { origin, pathname } = new URL(receiver);
  const connections = new Pool(origin, { connections: 64 });
  return async (payload) => {
    const request = { path: pathname, headers: { "content-type": "application/json" }, body: JSON.stringify(payload) };
    const { statusCode, body } = await connections.request({ method: "POST", ...request });
    await body.dump();
    if (statusCode !== 204) throw new Error(`HTTP ${String(statusCode)}`);
  };
}

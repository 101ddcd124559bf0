// nginx on loopback: 204 to everything, and 500 to the topic `poison`.
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { freePort, newFolder, start, until } from "./processes.ts";

export async function startReceiver(): Promise<string> {
  const [folder, address] = [newFolder(), `127.0.0.1:${String(await freePort())}`];
  const temporary = ["client_body", "proxy", "fastcgi", "uwsgi", "scgi"].map((kind) => `${kind}_temp_path ${kind};`);
  writeFileSync(
    join(folder, "nginx.conf"),
    `daemon off; master_process off; pid nginx.pid;
     events { worker_connections 4096; }
     http {
       access_log off; keepalive_requests 100000000; ${temporary.join(" ")}
       server { listen ${address}; if ($http_unstuck_topic = poison) { return 500; } return 204; }
     }`,
  );
  start("/usr/sbin/nginx", ["-p", folder, "-c", "nginx.conf", "-e", "stderr"]);
  const url = `http://${address}/events`;
  await until(() => fetch(url).then((reply) => reply.ok, () => false));
  return url;
}

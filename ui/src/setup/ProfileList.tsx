import { useMutation } from "@tanstack/react-query";
import { Database, FlaskConical, type LucideIcon, Server } from "lucide-react";

import type { Desk } from "../api/generated";
import { switchBy } from "./client";
import { Problem } from "./fields";

export function ProfileList({ desk, withDemo }: { desk: Desk; withDemo?: boolean }) {
  const open = useMutation({
    mutationFn: (file: string | null) =>
      switchBy(file === null ? { type: "open_demo" } : { type: "open", file }),
  });
  const row = (file: string | null, Icon: LucideIcon, name: string, place: string, production = false) => {
    const isOpen = file === null ? desk.demo : file === desk.open?.file;
    return (
      <li key={file}>
        <button aria-current={isOpen} disabled={isOpen} onClick={() => open.isPending || open.mutate(file)}>
          <Icon aria-hidden />
          <span>
            <strong>{name}</strong>
            <span className="faint">{place}</span>
          </span>
          {production && <span className="tag production">Production</span>}
          {isOpen && <span className="tag">Open</span>}
          {open.isPending && open.variables === file && <span className="tag">Opening…</span>}
        </button>
      </li>
    );
  };
  return (
    <>
      <ul className="profiles" aria-label="Profiles">
        {desk.profiles.map(({ file, on_server, name, place, production }) =>
          row(file, on_server ? Server : Database, name, place, production),
        )}
        {withDemo && row(null, FlaskConical, "Demo", "A simulated shop")}
      </ul>
      <Problem error={open.error} />
    </>
  );
}

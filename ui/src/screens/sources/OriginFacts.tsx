import { useMutation } from "@tanstack/react-query";
import type { MouseEvent } from "react";

import { callShell } from "../../api/client";
import type { Origin } from "../../api/generated";
import { inBrowser } from "../../api/session";
import { Fact } from "../../parts/Facts";
import { ItemLink } from "../../parts/ItemLink";

/** Where a mirrored item comes from. Local work has no origin. */
export function OriginFacts({ source, origin }: { source: string; origin: Origin | null }) {
  if (!origin) return null;
  const { id, status, link } = origin;
  return (
    <>
      <Fact name="Source">
        <ItemLink kind="source" id={source} />
      </Fact>
      <Fact name="In its admin">
        {link && /^https?:\/\//.test(link) ? <AdminLink link={link} id={id} /> : null}
      </Fact>
      <Fact name="Its own status">{status}</Fact>
    </>
  );
}

function AdminLink({ link, id }: { link: string; id: string }) {
  const open = useMutation({ mutationFn: () => callShell("open_link", { address: link }) });
  const throughShell = (event: MouseEvent) => {
    event.preventDefault();
    open.mutate();
  };
  return (
    <>
      <a
        className="link"
        href={link}
        title={link}
        target="_blank"
        rel="noreferrer"
        onClick={inBrowser ? undefined : throughShell}
      >
        Open {id}
      </a>{" "}
      {open.error?.message}
    </>
  );
}

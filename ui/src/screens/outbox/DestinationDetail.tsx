import type { DetailOf } from "../../api/client";
import { Fact, Facts } from "../../parts/Facts";
import { count, countOf } from "../../parts/format";
import { When } from "../../parts/Time";
import { Drain, rate } from "./pace";

export function DestinationDetail({ item: { facts } }: { item: DetailOf<"destination"> }) {
  return (
    <Facts>
      <Fact name="Sends to">{facts.target}</Fact>
      <Fact name="Topics">{facts.topics.join(", ")}</Fact>
      <Fact name="Backlog">{countOf(facts.backlog, "message")}</Fact>
      <Fact name="Oldest">{facts.oldest_at && <When at={facts.oldest_at} />}</Fact>
      <Fact name="Each second">
        {rate(facts.in_per_second)} in, {rate(facts.out_per_second)} out
      </Fact>
      <Fact name="Drains in">
        <Drain facts={facts} />
      </Fact>
      <Fact name="Rate limit">
        {facts.max_per_second !== null && `${count(facts.max_per_second)} a second`}
      </Fact>
    </Facts>
  );
}

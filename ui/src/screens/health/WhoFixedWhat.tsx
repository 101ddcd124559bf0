import type { HealthReport } from "../../api/generated";
import { href } from "../../app/route";
import { Section } from "../../parts/Facts";
import { count, label } from "../../parts/format";
import { Ago } from "../../parts/Time";

const plural = (kind: string) => `${kind.replace(/y$/, "ie")}s`;

export function WhoFixedWhat({ report: { fixes, from } }: { report: HealthReport }) {
  return (
    <Section title="Who fixed what">
      <div className="card">
        {fixes.length === 0 ? (
          <p className="empty">Nobody had to fix anything in this period.</p>
        ) : (
          <table className="table">
            <thead>
              <tr>
                <th>Who</th>
                <th className="wide">What</th>
                <th className="number">Latest</th>
              </tr>
            </thead>
            <tbody>
              {fixes.map(({ actor, verb, kind, count: items, last_at }) => (
                <tr key={`${verb} ${kind} ${actor}`}>
                  <td>{actor}</td>
                  <td className="wide">
                    <a className="link" href={href({ screen: "commands", actor, from })}>
                      {label(verb)} {count(items)} {items === 1 ? kind : plural(kind)}
                    </a>
                  </td>
                  <td className="number faint">
                    <Ago at={last_at} />
                  </td>
                </tr>
              ))}
            </tbody>
          </table>
        )}
      </div>
    </Section>
  );
}

import { keepPreviousData, useQuery } from "@tanstack/react-query";
import { type ReactNode, useState } from "react";

import type {
  AmountUnit,
  Choices,
  Doubt,
  Field as Mapped,
  Question,
  Stage,
  Study,
} from "../../api/generated";
import { useLastError } from "../../api/queries";
import { count, countOf, label } from "../../parts/format";
import { Note } from "../../parts/Note";
import { Unanswered } from "../../parts/Placeholder";
import { askSetup } from "../client";
import { Field, Form, Problem, Select, Tick } from "../fields";
import { Preview } from "./Preview";

interface Props {
  choices: Choices;
  onChange: (part: Partial<Choices>) => void;
  action: string;
  onDone: () => void;
  error: Error | null;
}

interface Part {
  study: Study;
  choices: Choices;
  onChange: Props["onChange"];
}

export function Review({ choices, onChange, action, onDone, error }: Props) {
  const asked = useQuery({
    queryKey: ["study", choices],
    queryFn: () => askSetup({ type: "study", choices }),
    placeholderData: keepPreviousData,
    refetchInterval: false,
    refetchOnWindowFocus: false,
    gcTime: 0,
  });
  const mistake = useLastError(asked);
  // A choice that is refused must leave the form in place, so that it can be taken back.
  const [study, setStudy] = useState(asked.data);
  if (asked.data && asked.data !== study) setStudy(asked.data);
  if (!study) return <Unanswered error={mistake} />;

  const part = { study, choices, onChange };
  const open = study.questions.length;
  const ready = open === 0 && !mistake && !asked.isFetching;
  return (
    <Form onSubmit={() => undefined}>
      <div className="review" aria-busy={asked.isFetching}>
        <div>
          {study.preset ? (
            <Card title={`Jobs of ${study.preset}`}>
              <p className="muted">Unstuck knows this queue’s tables, so there is nothing to map.</p>
              <Tick
                label="Let Retry change its table."
                help="Otherwise Unstuck only reads."
                checked={choices.allow_retry}
                onChange={(allow_retry) => onChange({ allow_retry })}
              />
            </Card>
          ) : (
            <Columns {...part} />
          )}
          <More {...part} />
        </div>
        <div>
          <ScopeQuestions {...part} />
          <Statuses {...part} />
          {study.kind === "orders" && <Amount {...part} />}
          <Preview study={study} />
        </div>
      </div>
      <Problem error={mistake ?? error} />
      <footer>
        <p className="help" role="status">
          {open > 0 && `${countOf(open, "question")} left. A guess could mean wrong money or false alarms.`}
        </p>
        <button
          type="button"
          className="button primary"
          aria-disabled={!ready}
          onClick={() => ready && onDone()}
        >
          {action}
        </button>
      </footer>
    </Form>
  );
}

function Card({ title, children }: { title: string; children: ReactNode }) {
  return (
    <section aria-label={title}>
      <h2>{title}</h2>
      {children}
    </section>
  );
}

function Open(props: {
  study: Study;
  about: Doubt;
  answers?: (question: Question) => [string, () => void][];
}) {
  return props.study.questions
    .filter((question) => question.about === props.about)
    .map((question) => (
      <Note key={question.text} tone="warn">
        {question.text.replaceAll("`", "")}
        <div className="answers">
          {props.answers?.(question).map(([name, choose]) => (
            <button key={name} type="button" className="button small" onClick={choose}>
              {name}
            </button>
          ))}
        </div>
      </Note>
    ));
}

function Columns({ study, choices, onChange }: Part) {
  const map = (field: Mapped, column: string) =>
    onChange({
      columns: { ...choices.columns, [field]: column },
      ...(field === "status" && { statuses: {} }),
    });
  const answers = ({ field, suggestion }: Question) => {
    const all: [string, () => void][] = [];
    if (field && suggestion) all.push([`Use ${suggestion}`, () => map(field, suggestion)]);
    if (study.kind !== "orders" && (field === "done_at" || field === "status")) {
      all.push(["Done rows are deleted", () => map(field, "")]);
    }
    return all;
  };
  return (
    <Card title="Columns">
      <Open study={study} about="column" answers={answers} />
      <div className="pairs">
        {study.columns.map(([field, column]) => (
          <Select
            key={field}
            label={field === "done_at" && study.kind === "orders" ? "Paid at" : label(field)}
            value={choices.columns[field] ?? column ?? ""}
            none="None"
            options={study.available}
            onChange={(column) => map(field, column)}
          />
        ))}
      </div>
    </Card>
  );
}

function Statuses({ study, choices, onChange }: Part) {
  const sort = (value: string, stage: Stage) =>
    onChange({ statuses: { ...choices.statuses, [value]: stage } });
  const isAsked = study.questions.some(({ about }) => about === "statuses");
  if (study.statuses.length === 0 && !isAsked) return null;
  const mayAdd = study.statuses.every(({ rows }) => rows === 0);
  return (
    <Card title="What each status means">
      <Open study={study} about="statuses" />
      <div className="statuses">
        {study.statuses.map(({ value, rows, stage }) => (
          <div key={value} role="radiogroup" aria-label={value || "No status"}>
            <span>
              {value || <i>No status</i>} <span className="count">{count(rows)}</span>
            </span>
            <span className="options">
              {study.stages.map((each) => (
                <label key={each}>
                  <input
                    type="radio"
                    name={`status ${value}`}
                    checked={
                      each === (Object.hasOwn(choices.statuses, value) ? choices.statuses[value] : stage)
                    }
                    onChange={() => sort(value, each)}
                  />
                  {label(each)}
                </label>
              ))}
            </span>
          </div>
        ))}
      </div>
      {mayAdd && (
        <Committed
          key={study.statuses.length}
          label="Add a status"
          value=""
          onChange={(value) => sort(value, "open")}
        />
      )}
    </Card>
  );
}

function Amount({ study, choices, onChange }: Part) {
  const { stored, as_minor, as_major } = study.amount_example ?? {
    stored: "4200",
    as_minor: "$42.00",
    as_major: "$4,200.00",
  };
  const meanings: [AmountUnit, string | null, string][] = [
    ["minor", as_minor, "cents or the like"],
    ["major", as_major, "whole units"],
  ];
  const hasColumn = study.columns.some(([field, column]) => field === "currency" && column !== null);
  return (
    <Card title="The amount">
      <Open study={study} about="amount_unit" />
      <Open study={study} about="currency" />
      <div className="amount">
        <div className="units" role="radiogroup" aria-label="The amount’s unit">
          {meanings.map(([unit, money, name]) => (
            <label key={unit}>
              <input
                type="radio"
                name="unit"
                checked={unit === (choices.amount_unit ?? study.amount_unit)}
                onChange={() => onChange({ amount_unit: unit })}
              />
              <span>
                <strong>{money ? `${stored} means ${money}` : `${stored} is no whole number`}</strong>
                <span className="help">
                  {label(unit)}: {name}
                </span>
              </span>
            </label>
          ))}
        </div>
        {!hasColumn && (
          <Committed
            label="Currency"
            placeholder="usd"
            value={study.currency ?? ""}
            onChange={(currency) => onChange({ currency })}
          />
        )}
      </div>
    </Card>
  );
}

/** Their fields lie below the fold, so these are asked at the top. */
function ScopeQuestions({ study, onChange }: Part) {
  const filters = ({ suggestion }: Question) => {
    const all: [string, () => void][] = [["All of them", () => onChange({ filter: "" })]];
    if (suggestion) all.unshift(["Leave out the others", () => onChange({ filter: suggestion })]);
    return all;
  };
  const zones = () =>
    [...new Set(["UTC", Intl.DateTimeFormat().resolvedOptions().timeZone])].map(
      (timezone): [string, () => void] => [timezone, () => onChange({ timezone })],
    );
  return (
    <>
      <Open study={study} about="filter" answers={filters} />
      <Open study={study} about="timezone" answers={zones} />
    </>
  );
}

function More({ study, choices, onChange }: Part) {
  return (
    <Card title="More">
      <div className="pairs">
        <Committed
          label="Only where"
          placeholder="An SQL condition"
          value={choices.filter ?? study.filter ?? ""}
          onChange={(filter) => onChange({ filter })}
        />
        <Committed
          label="Time zone"
          placeholder="UTC"
          value={choices.timezone ?? ""}
          onChange={(timezone) => onChange({ timezone })}
        />
        <Committed
          label="Admin page"
          placeholder="https://shop/admin/{id}"
          value={choices.link ?? ""}
          onChange={(link) => onChange({ link })}
        />
        <Committed
          label="Source name"
          value={choices.name ?? study.name}
          onChange={(name) => onChange({ name })}
        />
      </div>
    </Card>
  );
}

/** Takes effect on Enter or on leaving it, since half a condition is not worth a query. */
function Committed(props: {
  label: string;
  placeholder?: string;
  value: string;
  onChange: (value: string) => void;
}) {
  const [typed, setTyped] = useState<string | null>(null);
  const commit = () => {
    if (typed !== null && typed !== props.value) props.onChange(typed);
    setTyped(null);
  };
  return (
    <Field
      {...props}
      value={typed ?? props.value}
      onChange={setTyped}
      onBlur={commit}
      onKeyDown={(event) => event.key === "Enter" && commit()}
    />
  );
}

import { type ComponentProps, type ReactNode, useId } from "react";

import { Note } from "../parts/Note";

interface FieldProps extends Omit<ComponentProps<"input">, "onChange"> {
  label: string;
  help?: ReactNode;
  /** A button that belongs to the field. */
  beside?: ReactNode;
  onChange: (value: string) => void;
}

export function Field({ label, help, beside, onChange, ...input }: FieldProps) {
  const id = useId();
  return (
    <div className="field">
      <label htmlFor={id}>{label}</label>
      <div className="with-button">
        <input
          id={id}
          aria-describedby={help ? `${id}-help` : undefined}
          autoComplete="off"
          autoCapitalize="off"
          spellCheck={false}
          onChange={(event) => onChange(event.target.value)}
          {...input}
        />
        {beside}
      </div>
      {help && (
        <p id={`${id}-help`} className="help">
          {help}
        </p>
      )}
    </div>
  );
}

interface SelectProps {
  label: string;
  value: string;
  /** What the empty value is called. */
  none: string;
  options: string[];
  onChange: (value: string) => void;
}

export function Select({ label, value, none, options, onChange }: SelectProps) {
  const id = useId();
  return (
    <div className="field">
      <label htmlFor={id}>{label}</label>
      <select
        id={id}
        value={value}
        data-empty={value === ""}
        onChange={(event) => onChange(event.target.value)}
      >
        <option value="">{none}</option>
        {options.map((option) => (
          <option key={option} value={option}>
            {option}
          </option>
        ))}
      </select>
    </div>
  );
}

export function Tick(props: {
  label: string;
  help?: string;
  checked: boolean;
  onChange: (on: boolean) => void;
}) {
  const { label, help, checked, onChange } = props;
  return (
    <label className="tick">
      <input type="checkbox" checked={checked} onChange={(event) => onChange(event.target.checked)} />
      <span>
        {label} {help && <span className="help">{help}</span>}
      </span>
    </label>
  );
}

export function Group({ title, children }: { title: string; children: ReactNode }) {
  return (
    <section className="setting" aria-label={title}>
      <h2>{title}</h2>
      <div>{children}</div>
    </section>
  );
}

export function Form({ onSubmit, children }: { onSubmit: () => void; children: ReactNode }) {
  return (
    <form
      className="setup-form"
      onSubmit={(event) => {
        event.preventDefault();
        onSubmit();
      }}
    >
      {children}
    </form>
  );
}

/** For a `ref`: an answer may arrive below the fold. */
export function bringIntoView(element: HTMLElement | null) {
  element?.scrollIntoView({ block: "nearest" });
}

export function Problem({ error }: { error: Error | null }) {
  if (!error) return null;
  return (
    <div role="alert" ref={bringIntoView} className="answer">
      <Note tone="bad">{error.message}</Note>
    </div>
  );
}

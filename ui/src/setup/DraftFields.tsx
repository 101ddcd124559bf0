// The fields that first launch, the wizard and Settings share.

import type { Draft, SecretState, StripeShown } from "../api/generated";
import { askSetup } from "./client";
import { Field, Tick } from "./fields";

interface Props<Value = Draft> {
  draft: Value;
  change: (part: Partial<Value>) => void;
}

export function NameFields({ draft, change, autoFocus }: Props & { autoFocus?: boolean }) {
  return (
    <>
      <Field
        label="Profile name"
        placeholder="Such as Shop or Staging"
        value={draft.name}
        onChange={(name) => change({ name })}
        autoFocus={autoFocus}
      />
      <Tick
        label="This is production."
        help="Every screen and every confirmation says so."
        checked={draft.production}
        onChange={(production) => change({ production })}
      />
    </>
  );
}

type Login = Pick<Draft, "address" | "secret">;

export function DatabaseFields(
  props: Props<Login> & { help: string; state?: SecretState; autoFocus?: boolean },
) {
  const { draft, change, help, state, autoFocus } = props;
  const pick = async () => {
    const address = await askSetup({ type: "pick_file" });
    if (address !== null) change({ address });
  };
  const isFile = /^(sqlite|file:|[/~.]|[a-z]:\\)/i.test(draft.address.trim());
  return (
    <>
      <Field
        label="Database address"
        placeholder="postgres://user@host/name, or a SQLite file"
        help={help}
        value={draft.address}
        onChange={(address) => change({ address })}
        autoFocus={autoFocus}
        beside={
          <button type="button" className="button" onClick={() => void pick()}>
            Choose a file…
          </button>
        }
      />
      {!isFile && (
        <Secret
          label="Password"
          state={state}
          value={draft.secret}
          onChange={(secret) => change({ secret })}
        />
      )}
    </>
  );
}

export function ServerFields({ draft, change, state }: Props & { state?: SecretState }) {
  return (
    <>
      <Field
        label="Server address"
        placeholder="https://unstuck.example.com"
        value={draft.address}
        onChange={(address) => change({ address })}
      />
      <Secret
        label="Token"
        about="An admin makes it with “unstuck token create”."
        state={state}
        value={draft.secret}
        onChange={(secret) => change({ secret })}
      />
    </>
  );
}

export function StripeFields({ draft, change, shown }: Props & { shown?: StripeShown | null }) {
  return (
    <>
      {!draft.forget_stripe && (
        <>
          <Secret
            label={shown ? "Stripe key" : "Stripe key (optional)"}
            about={
              shown?.key.is === "in_keychain" || shown?.key.is === "in_environment"
                ? `It is a ${shown.live ? "live" : "test"} key.`
                : "A read-only restricted key is enough to find payment problems."
            }
            state={shown?.key}
            value={draft.stripe_key}
            onChange={(stripe_key) => change({ stripe_key })}
          />
          <details>
            <summary>More Stripe settings</summary>
            <div className="two-fields">
              <Field
                label="Metadata key of the order id"
                placeholder="order_id"
                value={draft.order_metadata_key}
                onChange={(order_metadata_key) => change({ order_metadata_key })}
              />
              <Field
                label="API address"
                placeholder="https://api.stripe.com"
                value={draft.stripe_address}
                onChange={(stripe_address) => change({ stripe_address })}
              />
            </div>
          </details>
        </>
      )}
      {shown && (
        <Tick
          label="Stop using Stripe,"
          help="and forget the key."
          checked={draft.forget_stripe}
          onChange={(forget_stripe) => change({ forget_stripe })}
        />
      )}
    </>
  );
}

interface SecretProps {
  label: string;
  about?: string;
  state?: SecretState;
  value: string;
  onChange: (value: string) => void;
}

/** The page never learns a saved secret, so the field starts empty and says where the secret is. */
function Secret({ about, state = { is: "unset" }, ...field }: SecretProps) {
  const saved = state.is !== "unset" && state.is !== "missing";
  return (
    <Field
      {...field}
      type="password"
      placeholder={saved ? "Unchanged" : undefined}
      disabled={state.is === "in_environment"}
      help={[about, whereabouts(state)].join(" ")}
    />
  );
}

function whereabouts(state: SecretState): string {
  switch (state.is) {
    case "unset":
      return "It goes into this computer’s keychain.";
    case "in_keychain":
      return "Saved in this computer’s keychain. Type a new one to replace it.";
    case "in_environment":
      return `It comes from the environment variable ${state.variable}.`;
    case "in_config":
      return "It is written in the config file. Type it here to move it to the keychain.";
    case "missing":
      return `Not found: type it here. ${state.why}`;
  }
}

import { useMutation } from "@tanstack/react-query";
import { use, useState } from "react";

import type { Draft, Profile, Settings as Saved } from "../api/generated";
import { Heading } from "../parts/Heading";
import { Modal } from "../parts/Modal";
import { Loaded } from "../parts/Placeholder";
import { DesktopAlertSettings } from "../screens/alerts/DesktopAlertSettings";
import { Checks } from "./Checks";
import { askSetup, EMPTY_DRAFT, switchBy, useDesk, useSetup } from "./client";
import { DatabaseFields, NameFields, ServerFields, StripeFields } from "./DraftFields";
import { Field, Form, Group, Problem } from "./fields";
import { ShowPage } from "./page";
import { Sources } from "./Sources";

export function Settings() {
  const [desk, show] = [useDesk(), use(ShowPage)];
  return (
    <>
      <Heading title="Settings" />
      <div className="scroll">
        <div className="settings">
          {desk?.open ? (
            <SettingsBody />
          ) : (
            <Group title="Profile">
              <p className="muted">The demo has no settings. A profile of your own has.</p>
              <button className="button" onClick={() => show("welcome")}>
                Add a profile
              </button>
            </Group>
          )}
          <Group title="This computer">
            <DesktopAlertSettings />
          </Group>
        </div>
      </div>
    </>
  );
}

export function SettingsBody() {
  return (
    <Loaded query={useSetup({ type: "settings" })}>
      {(saved) => (
        <>
          <SettingsForm saved={saved} />
          {!saved.profile.on_server && <Sources sources={saved.sources} />}
          <CheckUp />
          <Removal profile={saved.profile} />
        </>
      )}
    </Loaded>
  );
}

const draftOf = ({ profile, address, stripe, thresholds }: Saved): Draft => ({
  ...EMPTY_DRAFT,
  name: profile.name,
  production: profile.production,
  on_server: profile.on_server,
  address,
  stripe_address: stripe?.address ?? "",
  order_metadata_key: stripe?.order_metadata_key ?? "",
  thresholds: Object.fromEntries(thresholds.map(({ key, value }) => [key, value])),
});

function SettingsForm({ saved }: { saved: Saved }) {
  const [changes, setChanges] = useState<Partial<Draft> | null>(null);
  const draft = { ...draftOf(saved), ...changes };
  const test = useMutation({ mutationFn: () => askSetup({ type: "test", draft, new: false }) });
  const save = useMutation({
    mutationFn: async () => {
      await switchBy({ type: "save", draft, new: false });
      setChanges(null);
    },
  });
  const change = (part: Partial<Draft>) => {
    setChanges((before) => ({ ...before, ...part }));
    test.reset();
    if (!save.isPending) save.reset();
  };
  const fields = { draft, change };
  // The test warns of a file that is not Unstuck's, which saving would add tables to.
  const mustTest = draft.address !== saved.address && !test.isSuccess;
  const restart = draft.on_server ? "" : " Saving restarts this window’s agent.";

  return (
    <Form onSubmit={() => changes && !save.isPending && (mustTest ? test : save).mutate()}>
      <Group title="Profile">
        <NameFields {...fields} />
      </Group>
      {draft.on_server ? (
        <Group title="Team server">
          <ServerFields {...fields} state={saved.secret} />
        </Group>
      ) : (
        <>
          <Group title="Database">
            <DatabaseFields {...fields} state={saved.secret} help="Where Unstuck keeps its own tables." />
          </Group>
          <Group title="Stripe">
            <StripeFields {...fields} shown={saved.stripe} />
          </Group>
          <Group title="Thresholds">
            <div className="two-fields">
              {saved.thresholds.map(({ key, label, default: usual }) => (
                <Field
                  key={key}
                  label={label}
                  placeholder={usual}
                  value={draft.thresholds[key]}
                  onChange={(value) => change({ thresholds: { ...draft.thresholds, [key]: value } })}
                />
              ))}
            </div>
            <p className="help">
              Write times like 30s, 15m or 2h. An empty field takes the default shown. Agents on other
              machines follow their own configs.
            </p>
          </Group>
        </>
      )}
      {test.data && <Checks checks={test.data} />}
      <Problem error={save.error ?? test.error} />
      <footer>
        <p className="help" role="status">
          {save.isSuccess ? "Saved." : changes && `Not saved yet.${restart}`}
        </p>
        <button type="button" className="button" aria-disabled={test.isPending} onClick={() => test.mutate()}>
          {test.isPending ? "Testing…" : "Test the connection"}
        </button>
        <button className="button primary" aria-disabled={!changes || save.isPending}>
          {save.isPending ? "Saving…" : mustTest ? "Test, then save" : "Save"}
        </button>
      </footer>
    </Form>
  );
}

function CheckUp() {
  const doctor = useMutation({ mutationFn: () => askSetup({ type: "doctor" }) });
  return (
    <Group title="Check-up">
      <div className="with-button">
        <p className="muted">
          Tries everything that the saved settings name. It changes and delivers nothing.
        </p>
        <button className="button" aria-disabled={doctor.isPending} onClick={() => doctor.mutate()}>
          {doctor.isPending ? "Checking…" : "Check everything"}
        </button>
      </div>
      {doctor.data && <Checks checks={doctor.data} />}
      <Problem error={doctor.error} />
    </Group>
  );
}

function Removal({ profile }: { profile: Profile }) {
  const [asking, setAsking] = useState(false);
  const remove = useMutation({ mutationFn: () => switchBy({ type: "remove" }) });
  return (
    <Group title="Config file">
      <div className="with-button">
        <code className="muted">{profile.file}</code>
        <button className="button" onClick={() => setAsking(true)}>
          Remove this profile…
        </button>
      </div>
      {asking && (
        <Modal title={`Remove ${profile.name}`} onClose={() => remove.isPending || setAsking(false)}>
          <p className="explanation">
            This window stops watching it, and its secrets leave the keychain. Its config file is renamed, so
            the command line no longer finds it either. No database is touched.
          </p>
          <Problem error={remove.error} />
          <footer>
            <button className="button" disabled={remove.isPending} onClick={() => setAsking(false)}>
              Cancel
            </button>
            <button className="button danger" disabled={remove.isPending} onClick={() => remove.mutate()}>
              Remove the profile
            </button>
          </footer>
        </Modal>
      )}
    </Group>
  );
}

import { useMutation } from "@tanstack/react-query";
import { Fragment, type ReactNode, useEffect, useState } from "react";

import { askServer, Failure } from "../api/client";
import { queryClient } from "../api/queries";
import { inBrowser, signIn, useToken, whySignedOut } from "../api/session";
import logo from "../app/logo.svg";
import { Note } from "../parts/Note";

/** In a browser, nothing inside it is shown or asked for without a token. */
export function SignedIn({ children }: { children: ReactNode }) {
  const token = useToken();
  // One person's answers must not be there for the next.
  useEffect(() => () => (token === null ? undefined : queryClient.clear()), [token]);
  return inBrowser && token === null ? <SignIn /> : <Fragment key={token}>{children}</Fragment>;
}

function SignIn() {
  const [token, setToken] = useState("");
  const [stay, setStay] = useState(false);
  const check = useMutation({
    mutationFn: async (secret: string) => {
      if (!/^[!-~]+$/.test(secret)) throw new Failure({ code: "invalid", message: "That is not a token." });
      const { role } = await askServer({ type: "whoami" }, secret);
      if (role === "service") {
        throw new Failure({ code: "forbidden", message: "This token is an application's. Use your own." });
      }
      signIn(secret, stay);
    },
  });
  const trouble = check.isIdle ? whySignedOut() : check.error?.message;

  return (
    <main className="splash">
      <form
        className="sign-in"
        onSubmit={(event) => {
          event.preventDefault();
          check.mutate(token.trim());
        }}
      >
        <img src={logo} alt="" />
        <h1>Sign in to Unstuck</h1>
        <label className="field">
          <span>Your token</span>
          <input
            type="password"
            autoComplete="current-password"
            autoFocus
            value={token}
            onChange={(event) => setToken(event.target.value)}
          />
        </label>
        <label className="stay">
          <input type="checkbox" checked={stay} onChange={(event) => setStay(event.target.checked)} />
          Stay signed in on this browser
        </label>
        <div role="alert">{trouble && <Note tone="bad">{trouble}</Note>}</div>
        <button className="button primary" disabled={check.isPending || token.trim() === ""}>
          Sign in
        </button>
        <p className="muted">
          An admin makes one with <code>unstuck token create</code>.
        </p>
      </form>
    </main>
  );
}

import { href } from "../../app/route";

export function CustomerLink({ email }: { email: string }) {
  return (
    <a className="link" href={href({ screen: "support", search: email })} title="Look up at the support desk">
      {email}
    </a>
  );
}

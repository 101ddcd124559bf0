import { ArrowLeft } from "lucide-react";
import type { ReactNode } from "react";

interface Props {
  title: string;
  lead?: ReactNode;
  /** Stands at the end of the top line. */
  aside?: ReactNode;
  wide?: boolean;
  onBack: () => void;
  children: ReactNode;
}

/** A page of its own, outside the app's frame. */
export function Sheet({ title, lead, aside, wide, onBack, children }: Props) {
  return (
    <main className="sheet" data-wide={wide}>
      <div>
        <nav aria-label="Steps">
          <button className="step-back" onClick={onBack}>
            <ArrowLeft aria-hidden />
            Back
          </button>
          {aside}
        </nav>
        <header>
          <h1>{title}</h1>
          {lead && <p className="muted">{lead}</p>}
        </header>
        {children}
      </div>
    </main>
  );
}

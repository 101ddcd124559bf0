import "@fontsource-variable/inter/wght.css";
import "./styles/index.css";

import { QueryClientProvider } from "@tanstack/react-query";
import { StrictMode } from "react";
import { createRoot } from "react-dom/client";

import { listenToDesktop } from "./api/desktop";
import { queryClient } from "./api/queries";
import { App } from "./app/App";
import { SignedIn } from "./team/SignIn";
import { Gate } from "./setup/Gate";

listenToDesktop();

const root = document.getElementById("root");
if (root) {
  createRoot(root).render(
    <StrictMode>
      <QueryClientProvider client={queryClient}>
        <Gate>
          <SignedIn>
            <App />
          </SignedIn>
        </Gate>
      </QueryClientProvider>
    </StrictMode>,
  );
}

// The window's one door to its host.

import { invoke } from "@tauri-apps/api/core";

import type { AnyDetail, AnyItem, ApiError, ErrorCode, Kind, Request, Response } from "./generated";
import { opening } from "./opening";
import { inBrowser, signOut, token } from "./session";

const TIMEOUT_MS = 30_000;

export type Answer<R extends Request> = Extract<Response, { type: R["type"] }>["data"];
export type ItemOf<K extends Kind> = Extract<AnyItem, { kind: K }>;
export type DetailOf<K extends Kind> = Extract<AnyDetail, { kind: K }>;

export class Failure extends Error {
  readonly code: ErrorCode;

  constructor({ code, message }: ApiError) {
    super(message);
    this.code = code;
  }
}

/** Calls one of the desktop shell's commands. */
export async function callShell<T>(command: string, parameters: Record<string, unknown>): Promise<T> {
  try {
    return await invoke<T>(command, parameters);
  } catch (error) {
    // Tauri's own errors are strings.
    throw new Failure(typeof error === "string" ? { code: "fault", message: error } : (error as ApiError));
  }
}

export async function ask<R extends Request>(request: R): Promise<Answer<R>> {
  if (inBrowser) return askAsSignedIn(request);
  return (await callShell<{ data: Answer<R> }>("api", { request, opening })).data;
}

async function askAsSignedIn<R extends Request>(request: R): Promise<Answer<R>> {
  const shown = token();
  if (shown === null) throw new Failure({ code: "signed_out", message: "Sign in first." });
  try {
    return await askServer(request, shown);
  } catch (error) {
    if (error instanceof Failure && error.code === "signed_out" && shown === token()) signOut(error.message);
    throw error;
  }
}

/** Asks the server that this page came from. */
export async function askServer<R extends Request>(request: R, token: string): Promise<Answer<R>> {
  let reply: { data?: Answer<R> } & Partial<ApiError> = {};
  try {
    const response = await fetch("/api", {
      method: "POST",
      headers: { authorization: `Bearer ${token}`, "content-type": "application/json" },
      body: JSON.stringify(request),
      signal: AbortSignal.timeout(TIMEOUT_MS),
    });
    reply = (await response.json()) as typeof reply;
  } catch {
    // No reply, or a proxy's own error page: both mean that the server is away.
  }
  if (reply.data !== undefined) return reply.data;
  throw new Failure({
    code: reply.code ?? "unreachable",
    message: reply.message ?? "The server does not answer.",
  });
}

// The window's one door to its host.

import { invoke } from "@tauri-apps/api/core";

import type { AnyDetail, AnyItem, ApiError, ErrorCode, Kind, Request, Response } from "./generated";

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

export async function ask<R extends Request>(request: R): Promise<Answer<R>> {
  try {
    return (await invoke<{ data: Answer<R> }>("api", { request })).data;
  } catch (error) {
    // Tauri's own errors are strings.
    throw new Failure(typeof error === "string" ? { code: "fault", message: error } : (error as ApiError));
  }
}

// Calls to an object that lives in a worker thread or a child process.
import type { EventEmitter } from "node:events";
import { type ErrorData, errorData, messageOf } from "@llmkit/core";

// biome-ignore lint/suspicious/noExplicitAny: the only type that every method's arguments satisfy
type Methods = Record<string, (...args: any[]) => unknown>;

export type Remote<Api extends Methods> = <Name extends keyof Api & string>(
  method: Name,
  ...args: Parameters<Api[Name]>
) => Promise<Awaited<ReturnType<Api[Name]>>>;

interface RemoteRequest {
  id: number;
  method: string;
  args: unknown[];
}

interface RemoteResponse {
  id: number;
  value?: unknown;
  error?: ErrorData;
}

interface PendingCall {
  resolve(value: never): void;
  reject(error: Error): void;
}

/** A worker's `parentPort`, or a child's `process`. */
interface RequestSource {
  on(event: "message", listener: (request: RemoteRequest) => void): unknown;
}

/** The caller's side. Once `peer` has ended, every call fails with the message that `describeEnd` gives. */
export function connectRemote<Api extends Methods>(
  peer: EventEmitter,
  send: (request: RemoteRequest) => void,
  describeEnd: (reason: string) => string,
): Remote<Api> {
  const pending = new Map<number, PendingCall>();
  let nextId = 0;
  let endError: Error | undefined;

  function failAll(reason: string): void {
    endError ??= new Error(describeEnd(reason));
    for (const call of pending.values()) call.reject(endError);
    pending.clear();
  }

  peer.on("error", (error) => failAll(messageOf(error)));
  peer.on("exit", (status, signal) => failAll(signal ?? `exit status ${status}`));
  peer.on("message", ({ id, value, error }: RemoteResponse) => {
    const call = pending.get(id);
    pending.delete(id);
    if (error) call?.reject(Object.assign(new Error(error.message), { code: error.code }));
    else call?.resolve(value as never);
  });

  return (method, ...args) =>
    new Promise((resolve, reject) => {
      if (endError) throw endError;
      const id = nextId++;
      pending.set(id, { resolve, reject });
      send({ id, method, args });
    });
}

/** The worker's or the child's side. */
export function serveRemote(
  api: Methods,
  port: RequestSource,
  send: (response: RemoteResponse) => void,
): void {
  port.on("message", async ({ id, method, args }: RemoteRequest) => {
    try {
      send({ id, value: await api[method](...args) });
    } catch (error) {
      send({ id, error: errorData(error) });
    }
  });
}

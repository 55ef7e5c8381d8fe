// Calls to an object that lives in a worker thread or a child process.
import type { EventEmitter } from "node:events";
import { codeOf, messageOf } from "@llmkit/core";

// biome-ignore lint/suspicious/noExplicitAny: the only type that every method's arguments satisfy
type Methods = Record<string, (...args: any[]) => unknown>;

export type Remote<Api extends Methods> = <Name extends keyof Api & string>(
  method: Name,
  ...args: Parameters<Api[Name]>
) => Promise<Awaited<ReturnType<Api[Name]>>>;

interface Request {
  id: number;
  method: string;
  args: unknown[];
}

interface Response {
  id: number;
  value?: unknown;
  error?: { message: string; code?: string };
}

interface Inbox {
  on(event: "message", listener: (request: Request) => void): unknown;
}

/** Once `peer` has ended, every call fails with `describeEnd`'s words. */
export function connectRemote<Api extends Methods>(
  peer: EventEmitter,
  send: (request: Request) => void,
  describeEnd: (reason: string) => string,
): Remote<Api> {
  const waiting = new Map<number, { resolve(value: never): void; reject(error: Error): void }>();
  let nextId = 0;
  let ended: Error | undefined;
  const end = (reason: string): void => {
    ended ??= new Error(describeEnd(reason));
    for (const call of waiting.values()) call.reject(ended);
    waiting.clear();
  };
  peer.on("error", (error) => end(messageOf(error)));
  peer.on("exit", (status, signal) => end(signal ?? `exit status ${status}`));
  peer.on("message", ({ id, value, error }: Response) => {
    if (error) waiting.get(id)?.reject(Object.assign(new Error(error.message), { code: error.code }));
    else waiting.get(id)?.resolve(value as never);
    waiting.delete(id);
  });
  return (method, ...args) =>
    new Promise((resolve, reject) => {
      if (ended) throw ended;
      waiting.set(nextId, { resolve, reject });
      send({ id: nextId++, method, args });
    });
}

export function serveRemote(api: Methods, port: Inbox, send: (response: Response) => void): void {
  port.on("message", async ({ id, method, args }: Request) => {
    try {
      send({ id, value: await api[method](...args) });
    } catch (error) {
      send({ id, error: { message: messageOf(error), code: codeOf(error) } });
    }
  });
}

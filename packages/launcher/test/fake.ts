import type { SpawnOptions } from "node:child_process";
import { once } from "node:events";
import { type AddressInfo, createServer } from "node:net";
import { fileURLToPath } from "node:url";
import { expect, onTestFinished } from "vitest";
import { LauncherError, type LaunchOptions, launchServer, type Server } from "../src/index.js";
import { isAlive, readProcess } from "../src/process/table.js";

/** A string is a line to log. */
export type Step =
  | string
  | { stderr: string }
  | { sleepMs: number }
  | { exit: number }
  | { kill: NodeJS.Signals }
  | { shell: string; options?: SpawnOptions }
  | { mebibytes: number; end: string };

export interface Script {
  /** Done before it listens. */
  steps?: Step[];
  /** The answers to health checks; the last repeats. With none, it never listens. */
  health?: (number | "hang")[];
  healthPath?: string;
  /** Done on a request for /work, which gets no answer. */
  onWork?: Step[];
  /** Done on SIGTERM, in place of dying. */
  onTerm?: Step[];
}

export function fakeProgram(script: Script = {}): string[] {
  return [
    process.execPath,
    fileURLToPath(new URL("fake-server.mjs", import.meta.url)),
    JSON.stringify(script),
  ];
}

export function fake(script: Script = {}, options: LaunchOptions = {}): LaunchOptions {
  return { command: [...fakeProgram(script), "--port", "{port}"], ...options };
}

/** A server that is stopped when the current test ends. */
export async function launched(options: LaunchOptions): Promise<Server> {
  const server = await launchServer(options);
  onTestFinished(async () => void (await server.stop().catch(() => {})));
  return server;
}

export async function failureOf(options: LaunchOptions): Promise<LauncherError> {
  const outcome = await launched(options).catch((error) => error);
  expect(outcome).toBeInstanceOf(LauncherError);
  return outcome;
}

/** The port of a listener that is not the launcher's, closed when the current test ends. */
export async function occupy(port = 0): Promise<number> {
  const listener = createServer((socket) => socket.destroy()).listen(port, "127.0.0.1");
  await once(listener, "listening");
  onTestFinished(() => void listener.close());
  return (listener.address() as AddressInfo).port;
}

export function isRunning(pid: number): boolean {
  return isAlive(pid) && !readProcess(pid)?.ended;
}

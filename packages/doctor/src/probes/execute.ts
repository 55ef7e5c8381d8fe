// Finds and runs outside programs for the probes.
import { spawn } from "node:child_process";
import { once } from "node:events";
import { mkdir, mkdtemp } from "node:fs/promises";
import { basename, join } from "node:path";
import { setTimeout } from "node:timers/promises";
import { stripVTControlCharacters } from "node:util";
import { findProgram } from "@llmkit/core";
import { launchableEngines } from "@llmkit/engines";
import type { Finding, ProbeTask } from "../types.js";

// Python's libraries may otherwise ask a hub, or report their use, as they load.
const OFFLINE_ENV = {
  HF_HUB_OFFLINE: "1",
  HF_HUB_DISABLE_TELEMETRY: "1",
  DO_NOT_TRACK: "1",
};
for (const { installation } of launchableEngines) Object.assign(OFFLINE_ENV, installation.offlineEnv);

const KEPT_CHARACTERS = 65_536;
/** How long to wait for the rest of the output after an exit. A daemon left behind can hold the pipes open. */
const PIPE_WAIT_MS = 500;

/** Calls `probe` with the program's path. A program that is not there is unavailable. */
export async function ifInstalled(
  name: string,
  probe: (program: string) => Promise<Finding>,
): Promise<Finding> {
  const program = findProgram(name, {});
  if (program) return probe(program);
  const detail = name.includes("/") ? `${name} is not a program` : `no ${name} on the PATH`;
  return { status: "unavailable", detail };
}

/** A version starts a word, which tells it from a log line's time and from a path such as `python3.12/`. */
const ANY_VERSION = /(?:^|\s)v?\d+\.\d+/;

/** The first line of a program's output that matches, or the pattern's group in it. It throws if there is none. */
export function findVersionLine(lines: readonly string[], pattern = ANY_VERSION): string {
  const line = lines.find((each) => pattern.test(each));
  if (line !== undefined) return pattern.exec(line)?.[1] ?? line;
  throw new Error(lines.length > 0 ? `it gave no version, but: ${lines[0]}` : "it gave no version");
}

/** Makes an empty folder of this probe's own. */
export async function makeWorkFolder({ localScratch }: ProbeTask): Promise<string> {
  await mkdir(localScratch, { recursive: true, mode: 0o700 });
  return mkdtemp(join(localScratch, "probe-"));
}

/** Gives the lines of stdout and stderr, and throws the last error among them if the program fails. */
export async function execute(
  task: ProbeTask,
  [program, ...args]: readonly string[],
  env: Record<string, string> = {},
): Promise<string[]> {
  // The program does not run in the user's folder, where `python -c` would import a checkout of the same name.
  const cwd = await makeWorkFolder(task);
  const child = spawn(program, args, {
    cwd,
    env: { ...process.env, ...OFFLINE_ENV, ...env },
    stdio: ["ignore", "pipe", "pipe"],
  });
  let output = "";
  for (const stream of [child.stdout, child.stderr]) {
    stream.on("data", (text) => {
      output = (output + text).slice(-KEPT_CHARACTERS);
    });
  }
  const closed = once(child, "close").catch(() => undefined);
  const [code, signal] = await once(child, "exit");
  await Promise.race([closed, setTimeout(PIPE_WAIT_MS)]);
  const lines = stripVTControlCharacters(output)
    .split(/[\r\n]+/)
    .map((line) => line.trim())
    .filter(Boolean);
  if (code === 0) return lines;
  const cause = lines.findLast((line) => /error|fail/i.test(line)) ?? lines.at(-1);
  const failure = `${basename(program)} ended with ${signal ?? `exit code ${code}`}`;
  throw new Error(cause ? `${failure}: ${cause}` : failure);
}

import { spawn } from "node:child_process";
import { once } from "node:events";
import { mkdir, mkdtemp } from "node:fs/promises";
import { basename, join } from "node:path";
import { setTimeout } from "node:timers/promises";
import { stripVTControlCharacters } from "node:util";
import type { Task } from "../types.js";

// Python's libraries may otherwise ask a hub, or report their use, as they load.
const OFFLINE = {
  HF_HUB_OFFLINE: "1",
  HF_HUB_DISABLE_TELEMETRY: "1",
  DO_NOT_TRACK: "1",
  VLLM_NO_USAGE_STATS: "1",
};
const KEPT_CHARACTERS = 65_536;

/** An empty folder of this probe's own. */
export async function workFolder({ scratch }: Task): Promise<string> {
  await mkdir(scratch, { recursive: true, mode: 0o700 });
  return mkdtemp(join(scratch, "probe-"));
}

/** Gives the lines of stdout and stderr, and throws the last of them if the program fails. */
export async function execute(
  task: Task,
  [program, ...args]: readonly string[],
  env: Record<string, string> = {},
): Promise<string[]> {
  // Not in the user's folder, where `python -c` would import a checkout of the same name.
  const cwd = await workFolder(task);
  const child = spawn(program, args, {
    cwd,
    env: { ...process.env, ...OFFLINE, ...env },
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
  // A daemon that it left behind can hold the pipes open.
  await Promise.race([closed, setTimeout(500)]);
  const lines = stripVTControlCharacters(output)
    .split(/[\r\n]+/)
    .map((line) => line.trim())
    .filter(Boolean);
  if (code === 0) return lines;
  const cause = lines.findLast((line) => /error|fail/i.test(line)) ?? lines.at(-1);
  throw new Error(
    `${basename(program)} ended with ${signal ?? `exit code ${code}`}${cause ? `: ${cause}` : ""}`,
  );
}

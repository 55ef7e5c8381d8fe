import { readFileSync } from "node:fs";
import { join } from "node:path";
import { expect } from "vitest";
import { members } from "../scripts/workspace.js";
import { succeed } from "./run.js";

export const smallExpert: string[] = "--port 0 --hidden-size 64 --intermediate-size 96 --json".split(" ");
export const smallStorage: string[] =
  "--page-size 64K --entries 2 --iterations 4 --file-size 1M --json".split(" ");

/** Runs a command that is installed in the project at `cwd`, and returns its stdout. */
export function runInstalled(cwd: string, command: string, ...args: string[]): Promise<string> {
  return succeed(join(cwd, "node_modules/.bin", command), args, { cwd });
}

/** What any install must be able to do: measure with both commands, then compare and draw the result. */
export async function expectWorkingCommands(cwd: string, backend: "native" | "wasm"): Promise<void> {
  const run = (command: string, ...args: string[]): Promise<string> => runInstalled(cwd, command, ...args);

  const [expert] = JSON.parse(await run("bench-expert", ...smallExpert, "--output", "expert.json")).cases;
  expect([expert.settings.backend, expert.metrics.verified_requests.value]).toEqual([backend, 100]);

  const engine = backend === "native" ? "threads" : "node";
  const [stored] = JSON.parse(
    await run("llmkit", "bench-storage", "--engine", engine, ...smallStorage),
  ).cases;
  expect([stored.settings.engine, stored.metrics.verified_pages.value]).toEqual([engine, 8]);

  expect(await run("llmkit", "compare", "expert.json", "expert.json")).toContain("tokens_per_s");
  await run("llmkit", "report", "expert.json", "-o", "report.html");
  expect(readFileSync(join(cwd, "report.html"), "utf8")).toContain(expert.name);
}

/** Every command of every package. */
export function commandNames(): string[] {
  return members().flatMap(({ manifest }) => Object.keys(manifest.bin ?? {}));
}

// Helpers for the tests of what the commands may and may not write.
import { linkSync, readdirSync, readFileSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { expect } from "vitest";
import { llama8b } from "../../../packages/profiler/test/models.js";
import { documentWith } from "../../../test/documents.js";
import { type Finished, start } from "../../../test/run.js";
import { scratchFolder } from "../../../test/scratch.js";
import { bin } from "./llmkit.js";

export function result(): string {
  return JSON.stringify(documentWith({ time_ms: [1, 2] }));
}

/** The text of every file under the folder, by its path. */
export function contents(cwd: string): Record<string, string> {
  const files = readdirSync(cwd, { recursive: true, withFileTypes: true }).filter((entry) => entry.isFile());
  const paths = files.map((entry) => join(entry.parentPath, entry.name));
  return Object.fromEntries(paths.map((path) => [path, readFileSync(path, "utf8")]));
}

/** Runs a shell line in which `llmkit` is the built command. */
export function shell(line: string, cwd: string): Promise<Finished> {
  const script = `llmkit() { "${process.execPath}" "${bin}" "$@"; }; ${line}`;
  return start("bash", ["-o", "pipefail", "-c", script], { cwd }).finished;
}

/** Expects llmkit to refuse these arguments, whose output is also an input, and to change no file. */
export async function expectRefused(line: string): Promise<void> {
  const cwd = scratchFolder({
    "a/1.json": result(),
    "b/1.json": result(),
    "prompts.jsonl": '{"prompt": "hello"}\n',
    "model/config.json": JSON.stringify(llama8b),
  });
  symlinkSync("a/1.json", join(cwd, "link.json"));
  linkSync(join(cwd, "b/1.json"), join(cwd, "hard-link.json"));
  const before = contents(cwd);
  const { exitCode, stderr } = await shell(`llmkit ${line}`, cwd);
  expect([exitCode, stderr]).toEqual([2, expect.stringMatching(/^error: --[\w-]+ must not be /)]);
  expect(contents(cwd)).toEqual(before);
}

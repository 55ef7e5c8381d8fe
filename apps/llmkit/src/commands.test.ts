import { pathToFileURL } from "node:url";
import { expect, test } from "vitest";
import { scratchFolder } from "../../../test/scratch.js";
import { llmkit } from "../test/llmkit.js";

const tools = [
  "bench-expert",
  "bench-storage",
  "bench-serving",
  "capture-experiments",
  "tune-experts",
  "profile-decode",
];
const commands = [
  ...tools,
  "tune-serving",
  "estimate",
  "size",
  "size-kv-cache",
  "compare",
  "ab",
  "report",
  "merge",
  "doctor",
  "completion",
];

test.each(commands)("%s has examples, whose flags exist", async (name) => {
  const { exitCode, stdout } = await llmkit([name, "--help"]);
  const [flags, examples] = stdout.split("\nExamples:\n");
  expect([exitCode, examples]).toEqual([0, expect.stringContaining(`llmkit ${name}`)]);
  const more = examples.includes(`${name} plan`) ? (await llmkit([name, "plan", "--help"])).stdout : "";
  for (const flag of examples.replace(/'.*'/g, "").match(/--[\w-]+/g) ?? []) {
    expect(flags + more).toMatch(new RegExp(`${flag}[ ,]`));
  }
});

test("--help lists every command, and loads none of the packages that do the work", async () => {
  const folder = scratchFolder({
    "hooks.mjs": `import { writeSync } from "node:fs";
export const load = (url, context, next) => (writeSync(2, url + "\\n"), next(url, context));`,
    "watch.mjs": `import { register } from "node:module"; register("./hooks.mjs", import.meta.url);`,
  });
  const env = { NODE_OPTIONS: `--import=${pathToFileURL(folder)}/watch.mjs` };
  const { stdout, stderr } = await llmkit(["--help"], { env });
  for (const name of commands) expect(stdout).toContain(`\n  llmkit ${name} `);
  const loaded = new Set([...stderr.matchAll(/\/packages\/([\w-]+)\/dist\//g)].map((match) => match[1]));
  // The flags take their engines' names and ports from the engines' records.
  expect([...loaded].sort()).toEqual(["cli-kit", "core", "engines"]);
});

test.each([
  [[], "error: name a command; see llmkit --help\n"],
  [["compar"], "error: unknown argument compar; see llmkit --help\n"],
  [["compare"], "error: missing <base> and <new>; see llmkit compare --help\n"],
  [["compare", "old.json"], "error: missing <new>; see llmkit compare --help\n"],
  [["report"], "error: missing <files>; see llmkit report --help\n"],
  [["bench-expert", "--frob"], "error: unknown argument --frob; see llmkit bench-expert --help\n"],
])("%o is bad usage", async (args, stderr) => {
  expect(await llmkit(args)).toEqual({ exitCode: 2, stdout: "", stderr });
});

test("a tool runs as a subcommand, and its result compares with itself", async () => {
  const cwd = scratchFolder();
  const sizes = ["--port", "0", "--hidden-size", "64", "--intermediate-size", "64", "--num-requests", "20"];
  expect((await llmkit(["bench-expert", ...sizes, "--output", "a.json"], { cwd })).exitCode).toBe(0);
  const { exitCode, stdout } = await llmkit(["compare", "a.json", "a.json"], { cwd });
  expect([exitCode, stdout]).toEqual([0, expect.stringMatching(/tokens_per_s .* same\n/)]);
});

test("flags after -- reach the server", async () => {
  const args = ["tune-experts", "--simulate", "--dry-run", "--", "--my-flag", "007"];
  expect((await llmkit(args, { cwd: scratchFolder() })).stdout).toContain("--my-flag 007");
});

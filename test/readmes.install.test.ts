import { mkdirSync, readFileSync, symlinkSync, writeFileSync } from "node:fs";
import { delimiter, join } from "node:path";
import { expect, inject, test } from "vitest";
import { findExamples, matchesOutput } from "../scripts/readme-examples.js";
import { members, workspaceRoot } from "../scripts/workspace.js";
import { succeed } from "./run.js";
import { scratchFolder } from "./scratch.js";

const modules = join(inject("installed"), "node_modules");

/** Runs a README's blocks in order in one empty folder, and checks the output of those that show one. */
async function runExamples(examples) {
  const outer = scratchFolder();
  symlinkSync(modules, join(outer, "node_modules"));
  const cwd = join(outer, "example");
  mkdirSync(cwd);
  const env = {
    PATH: join(modules, ".bin") + delimiter + process.env.PATH,
    FORCE_COLOR: undefined,
    NO_COLOR: "1",
    HF_HUB_OFFLINE: "1",
    HF_HOME: join(outer, "no-models"),
  };

  for (const { language, code, line, output } of examples) {
    const script = join(outer, `line-${line}.${language === "js" ? "mjs" : "sh"}`);
    writeFileSync(script, code);
    const [command, ...flags] = language === "js" ? ["node"] : ["bash", "-e", "-o", "pipefail"];
    const printed = await succeed(command, [...flags, script], { cwd, env });
    if (output && !matchesOutput(printed, output))
      expect(printed, `the example at line ${line}`).toBe(output.text);
  }
}

test.each(members())("the examples of $name run and print what its README shows", async ({ manifest }) => {
  const examples = findExamples(readFileSync(join(modules, manifest.name, "README.md"), "utf8"));
  const checked = examples.filter(({ output }) => /\w/.test(output?.text ?? ""));
  expect(checked.length, "examples with their output").toBeGreaterThan(0);
  await runExamples(examples);
});

test("the examples of the root README run", async () => {
  const examples = findExamples(readFileSync(join(workspaceRoot, "README.md"), "utf8"));
  expect(examples.length).toBeGreaterThan(0);
  await runExamples(examples);
});

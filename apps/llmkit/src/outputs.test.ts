// test/outputs.interop.test.ts has the same checks for every tool.
import { expect, test } from "vitest";
import { scratchFolder } from "../../../test/scratch.js";
import { expectRefused, result, shell } from "../test/outputs.js";

test.each([
  "compare a b --output a/1.json",
  "merge a/1.json -o a/1.json",
  "ab 'cat a/1.json' 'cat b/1.json' --output b/1.json",
])("%s is refused, and changes no file", expectRefused);

test("a result that cannot be printed exits 1", async () => {
  const cwd = scratchFolder({ "a.json": result() });
  const { exitCode, stderr } = await shell("llmkit merge a.json --json > /dev/full", cwd);
  expect([exitCode, stderr]).toEqual([1, expect.stringMatching(/^error: cannot write to stdout: /)]);
});

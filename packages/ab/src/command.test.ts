// These end within a pair or two. test/command.interop.test.ts has the runs that go on to a verdict.
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { results } from "../test/results.js";
import { runAb } from "./index.js";

describe("a command's result", () => {
  test("counts when the command exits 1 for failed requests", async () => {
    const { comparison, error } = await runAb({
      ...results(),
      base: "cat fast1.json",
      new: "cat failed.json; exit 1",
    });
    expect([comparison.cases[0].failures, error]).toEqual([{ base: 0, new: 2, isNew: true }, undefined]);
  });

  test.each([
    ["head -c 100 slow1.json", /new command gave no result: its output/],
    ["true {output}", /new command gave no result: .*\{output\}/],
    ["true", /give both commands --json/],
    ["no-such-program", /new command exited with 127.*no-such-program/],
  ])("of `%s` is refused", async (line, message) => {
    await expect(runAb({ ...results(), base: "cat fast1.json", new: line })).rejects.toThrow(message);
  });

  test("is refused, and not timed, if it is UTF-16 without a byte-order mark", async () => {
    const options = results();
    writeFileSync(join(options.cwd, "wide.json"), '{"format": "llmkit-result/1"}', "utf16le");
    await expect(runAb({ ...options, base: "cat wide.json", new: "true" })).rejects.toThrow(
      "save it as UTF-8",
    );
  });
});

test("keys on a command line stay out of the result", async () => {
  const result = await runAb({
    ...results(),
    base: "HF_TOKEN=hf_secret_one true --api-key 'sk-secret-two' && true",
    new: "[ {pair} = 1 ] || { echo --api-key=sk-secret-three >&2; exit 1; }",
  });
  expect(result.comparison.base.label).toMatch(/^HF_TOKEN=.* true --api-key .* && true$/);
  expect(result.error.message).toContain("--api-key");
  expect(JSON.stringify(result)).not.toContain("secret");
});

// test/ab.interop.test.ts has the other exit codes and the signals.
import { expect, test } from "vitest";
import { documentWith } from "../../../../test/documents.js";
import { scratchFolder } from "../../../../test/scratch.js";
import { llmkit } from "../../test/llmkit.js";

test("a regression exits 1 after the fewest pairs", async () => {
  const files = {};
  for (const pair of [0, 1, 2, 3, 4]) {
    files[`base${pair}.json`] = JSON.stringify(documentWith({ time_ms: [100] }));
    files[`slow${pair}.json`] = JSON.stringify(documentWith({ time_ms: [150] }));
  }
  const args = ["ab", "cat base{pair}.json", "cat slow{pair}.json", "--seed", "3"];
  expect(await llmkit(args, { cwd: scratchFolder(files) })).toMatchObject({
    exitCode: 1,
    stdout: expect.stringMatching(/\+50\.0% .* WORSE[\s\S]*Ended after 4 pairs \(seed 3\)/),
  });
});

test("too few pairs exit 2, and the error names the flag", async () => {
  expect(await llmkit(["ab", "true", "true", "--max-pairs", "2"])).toMatchObject({
    exitCode: 2,
    stderr: expect.stringMatching(/error: --max-pairs must be a whole number from 4 to 1000/),
  });
});

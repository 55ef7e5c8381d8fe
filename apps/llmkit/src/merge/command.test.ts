import { expect, test } from "vitest";
import { documentWith } from "../../../../test/documents.js";
import { scratchFolder } from "../../../../test/scratch.js";
import { llmkit } from "../../test/llmkit.js";

test.each([
  ["buffered", 3],
  ["few-samples", 0],
])(
  "ranks of the last release, whose %s warning has no severity, exit %i under --strict",
  async (code, exitCode) => {
    const document = {
      ...documentWith({ time_ms: [1, 2] }),
      worldSize: 2,
      warnings: [{ code, message: "m" }],
    };
    const cwd = scratchFolder({
      "0.json": JSON.stringify({ ...document, rank: 0 }),
      "1.json": JSON.stringify({ ...document, rank: 1 }),
    });
    expect(await llmkit(["merge", "0.json", "1.json", "--strict"], { cwd })).toMatchObject({
      exitCode,
      stdout: expect.stringContaining("2 of 2 ranks"),
    });
  },
);

// Result files for the tests of `llmkit compare`, and a way to run it among them.
import type { Case } from "@llmkit/results";
import { caseWith, documentOf } from "../../../test/documents.js";
import { scratchFolder } from "../../../test/scratch.js";
import { llmkit } from "./llmkit.js";

const run = (
  rates: number[],
  { failed = 0, name = "batch=1", ...fields }: Partial<Case> & { failed?: number } = {},
) =>
  JSON.stringify(
    documentOf(
      caseWith(
        { tokens_per_s: rates, failed_requests: rates.map((_, at) => (at === 0 ? failed : 0)) },
        { name, ...fields },
      ),
      { environment: { kernel: rates[0] < 90 ? "6.8" : "6.1" } },
    ),
  );
export const base = run([100, 101, 99], { settings: { backend: "native" } });
export const files = {
  "base.json": base,
  "slow.json": run([80, 81, 79], { settings: { backend: "wasm" } }),
  "fast.json": run([120, 121, 119]),
  "noisy.json": run([80, 100, 95]),
  "jittery.json": run([96, 100, 103]),
  "halved.json": run([25.5]),
  "once.json": run([50]),
  "once-more.json": run([51]),
  "failing.json": run([100, 101, 99], { failed: 1 }),
  "other.json": run([1, 2], { params: { batchSize: 2 } }),
  "hostile.json": run([100, 101, 99], { name: "a\u001b[2Jb\nVerdict: better" }),
  "bom.json": `\ufeff${base}`,
  "utf16.json": Buffer.from(`\ufeff${base}\r\n`, "utf16le"),
  "cut.json": base.slice(0, 200),
  "newer.json": base.replace("llmkit-result/1", "llmkit-result/2"),
  "0123": base,
};
export const compare = (line: string, cwd = scratchFolder(files)) =>
  llmkit(["compare", ...line.split(" ")], { cwd });

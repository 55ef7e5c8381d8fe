import { readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { formatReport, runCapture } from "../../../packages/capture/dist/index.js";
import { enginesFolder } from "../../../test/engines.js";
import { tinyFolder } from "../../../test/peers.js";
import { scratchFolder } from "../../../test/scratch.js";

// `fp8` needs a GPU or AMX, `deterministic` a GPU's attention backend, and the two of `eagle3` compiled kernels.
const ON_A_CPU = ["default", "no-cuda-graph", "no-radix-cache", "no-overlap", "small-pool", "idle-probe"];

test("the built-in suite runs on the real SGLang, and shows its cache and its small pool", async () => {
  const workDir = scratchFolder();
  const report = await runCapture({
    suite: "sglang",
    profile: "l4",
    program: join(enginesFolder, "sglang"),
    vars: { model: tinyFolder, "gpu-gib": "0", fraction: "0.05" },
    only: ON_A_CPU,
    port: 0,
    workDir,
  });
  expect(report.verdict, formatReport(report)).toBe("passed");

  const caseOf = (experiment, client) => {
    const { cases } = JSON.parse(readFileSync(join(workDir, "out-l4", `result-${experiment}.json`), "utf8"));
    return cases.find(({ name }) => name.includes(client));
  };
  expect(caseOf("default", "shared-prefix").metrics.server_cached_share.value).toBeGreaterThan(0.7);
  expect(caseOf("no-radix-cache", "shared-prefix").metrics.server_cached_share.value).toBe(0);
  expect(caseOf("small-pool", "long-output").limit.kind).toBe("kv");
});

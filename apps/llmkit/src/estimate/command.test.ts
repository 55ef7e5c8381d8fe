import { expect, test } from "vitest";
import { llama8b } from "../../../../packages/sizing/test/models.js";
import { scratchFolder } from "../../../../test/scratch.js";
import { llmkit } from "../../test/llmkit.js";

test("what bench-serving saves calibrates the estimate of the same load", async () => {
  const cwd = scratchFolder({ "config.json": JSON.stringify(llama8b) });
  const run = (line) => llmkit(line.split(" "), { cwd });
  const lengths = "--random-input-len 200 --random-output-len 20 --random-range-ratio 1";
  const served = await run(
    `bench-serving --simulate --max-concurrency 4 --num-prompts 40 ${lengths} --json --output r.json`,
  );
  const estimate = "estimate --model . --gpu h100 --isl 200 --osl 20 --concurrency 4 --calibrate r.json";
  const { cases, warnings } = JSON.parse((await run(`${estimate} --json`)).stdout);
  expect(cases[0].metrics.tpot_ms.value).toBeCloseTo(
    JSON.parse(served.stdout).cases[0].metrics.tpot_mean_ms.value,
    1,
  );
  expect(warnings[0].code).toBe("simulated-calibration");
  expect(await run(`${estimate} --strict`)).toMatchObject({
    exitCode: 3,
    stdout: expect.stringMatching(
      /TPOT: dense weights[\s\S]*Each GPU holds[\s\S]*corrected with 1 measured load/,
    ),
  });
  expect(await run(`${estimate} --output r.json`)).toMatchObject({
    exitCode: 2,
    stderr: expect.stringContaining("must not be"),
  });
});

import { readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { llama8b } from "../../../../packages/sizing/test/models.js";
import { scratchFolder } from "../../../../test/scratch.js";
import { llmkit } from "../../test/llmkit.js";

const folder = () => scratchFolder({ "m/config.json": JSON.stringify(llama8b) });
const size = (flags, cwd = folder()) =>
  llmkit(`size --model m --request-rate 40 --isl 2000 --osl 200 --ttft-ms 500 ${flags}`.split(" "), { cwd });

test("it prints the plans and their commands, and the report draws their cost", async () => {
  const cwd = folder();
  const { exitCode, stdout } = await size("--itl-ms 20 --price h100=2.5,l40s=0.9 --output plan.json", cwd);
  expect([exitCode, stdout]).toEqual([
    0,
    expect.stringMatching(/cost\/M tokens[\s\S]*\nvllm serve [\s\S]*\nbench-serving /),
  ]);
  expect((await llmkit(["report", "plan.json", "-o", "r.html"], { cwd })).exitCode).toBe(0);
  const page = readFileSync(join(cwd, "r.html"), "utf8");
  expect(page).toMatch(
    /The load needs \d+ GPUs[\s\S]*40 requests\/s[\s\S]*Cost of a million tokens against ITL/,
  );
});

test("an unreachable target exits 1, with the best that is possible", async () => {
  expect(await size("--itl-ms 0.1 --gpu h100")).toMatchObject({
    exitCode: 1,
    stdout: expect.stringMatching(/Not the h100: .* the best ITL is [\d.]+ ms/),
  });
});

test.each(["h100", "h100=2,5", "h100=$2", "h100=2,h100=3"])("--price %s is bad usage", async (price) => {
  expect(await size(`--itl-ms 20 --price ${price}`)).toMatchObject({
    exitCode: 2,
    stderr: expect.stringContaining("--price"),
  });
});

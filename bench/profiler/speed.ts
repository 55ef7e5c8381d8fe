import { execFileSync } from "node:child_process";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { llama8b } from "../../packages/profiler/test/models.js";
import { inTempFolder } from "../files.js";
import { type Comparison, interleave, median } from "../interleave.js";

const bin = fileURLToPath(new URL("../../apps/profile-decode/dist/bin.js", import.meta.url));
const roofline = "--method roofline --model config.json --gpu h200 --max-context-length 16384";
const commands: Record<string, [string, number]> = {
  "a roofline profile with both plots": [roofline, 3000],
  "a plan": ["plan --request-rate 50 --isl 3000 --osl 300 --ttft-ms 300 --itl-ms 20", 1000],
};

/** The whole command, from its start to its exit. */
export function checkProfileSpeed(): Promise<Comparison[]> {
  return inTempFolder(async (cwd) => {
    writeFileSync(join(cwd, "config.json"), JSON.stringify(llama8b));
    const timeOf = (flags: string) => async (): Promise<number> => {
      const began = performance.now();
      execFileSync(process.execPath, [bin, ...flags.split(" ")], { cwd, stdio: "ignore" });
      return performance.now() - began;
    };
    await timeOf(`${roofline} --sweep both`)();
    const times = await interleave(
      5,
      Object.fromEntries(Object.entries(commands).map(([name, [flags]]) => [name, timeOf(flags)])),
    );
    return Object.entries(commands).map(([name, [, allowed]]) => ({
      name,
      figures: `${median(times[name]).toFixed(0)} of ${allowed} ms allowed`,
      ratios: times[name].map((ms) => allowed / ms),
      target: 1,
    }));
  });
}

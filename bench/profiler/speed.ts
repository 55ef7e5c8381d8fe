import { execFileSync } from "node:child_process";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { llama8b } from "../../packages/profiler/test/models.js";
import { inTempFolder } from "../files.js";
import { type Comparison, interleave, median } from "../interleave.js";

const bin = fileURLToPath(new URL("../../apps/profile-decode/dist/bin.js", import.meta.url));
const roofline = "--method roofline --model config.json --gpu h200 --max-context-length 16384";
const plan = "plan --request-rate 50 --isl 3000 --osl 300 --ttft-ms 300 --itl-ms 20";
const commands = [
  { name: "a roofline profile with both plots", flags: roofline, allowedMs: 3000 },
  { name: "a plan", flags: plan, allowedMs: 1000 },
];
const ROUNDS = 5;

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
    const timers = Object.fromEntries(commands.map(({ name, flags }) => [name, timeOf(flags)]));
    const times = await interleave(ROUNDS, timers);
    return commands.map(({ name, allowedMs }) => ({
      name,
      figures: `${median(times[name]).toFixed(0)} of ${allowedMs} ms allowed`,
      ratios: times[name].map((ms) => allowedMs / ms),
      target: 1,
    }));
  });
}

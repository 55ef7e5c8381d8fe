// The time and the memory of `llmkit size` over all GPUs, from the command's start to its exit.
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { formatBytes, MIB, maxOf, uniformAt } from "@llmkit/core";
import { deepseekV3, qwen32b } from "../../packages/sizing/test/models.js";
import { inTempFolder } from "../files.js";
import { type Comparison, interleave, median } from "../interleave.js";
import { watchMemory } from "../resident.js";

const bin = fileURLToPath(new URL("../../apps/llmkit/dist/bin.js", import.meta.url));
const ALLOWED_MS = 10_000;
const ALLOWED_BYTES = 500 * MIB;
const ROUNDS = 3;
const TRACE_REQUESTS = 20_000;

/** Twenty requests a second, whose prompts have a long tail. */
function madeUpTrace(): string {
  const rows = Array.from({ length: TRACE_REQUESTS }, (_, index) => ({
    timestamp: Math.round(50 * (index + uniformAt(1, index))),
    input_length: Math.ceil(-4000 * Math.log(uniformAt(2, index))),
    output_length: Math.ceil(800 * uniformAt(3, index)),
  }));
  return rows.map((row) => JSON.stringify(row)).join("\n");
}

export function checkSearchSpeed(): Promise<Comparison[]> {
  return inTempFolder(async (folder) => {
    const save = (name: string, text: string): string => {
      writeFileSync(join(folder, name), text);
      return join(folder, name);
    };
    const dense = save("dense.json", JSON.stringify(qwen32b));
    const moe = save("moe.json", JSON.stringify(deepseekV3));
    const trace = save("trace.jsonl", madeUpTrace());
    const searches = {
      "Qwen3-32B, 50 requests/s": `--model ${dense} --request-rate 50 --isl 3000 --osl 300`,
      "DeepSeek-V3, 200 requests/s": `--model ${moe} --engine sglang --request-rate 200 --isl 4000 --osl 1000 --length-spread 0.5`,
      "DeepSeek-V3, a trace of 20,000": `--model ${moe} --engine sglang --trace ${trace}`,
    };
    const contenders = Object.entries(searches).map(([name, flags]) => [
      name,
      async () => {
        const began = performance.now();
        const { peak } = await watchMemory([
          bin,
          "size",
          ...`${flags} --ttft-ms 2000 --itl-ms 40`.split(" "),
        ]);
        return { ms: performance.now() - began, peak };
      },
    ]);
    const samples = await interleave<{ ms: number; peak: number }>(ROUNDS, Object.fromEntries(contenders));
    return Object.entries(samples).map(([name, rounds]) => ({
      name,
      figures: `${(median(rounds.map(({ ms }) => ms)) / 1000).toFixed(1)} s, ${formatBytes(maxOf(rounds.map(({ peak }) => peak)))}`,
      ratios: rounds.map(({ ms, peak }) => Math.min(ALLOWED_MS / ms, ALLOWED_BYTES / peak)),
      target: 1,
    }));
  });
}

// aiconfigurator's estimate of each measured run.
import { execFileSync } from "node:child_process";
import { dirname, join } from "node:path";
import { fileURLToPath } from "node:url";
import { aiconfiguratorPython } from "../../test/peers.js";
import type { Run } from "./runs.js";

const SCRIPT = fileURLToPath(new URL("aiconfigurator_runs.py", import.meta.url));
/** The answers lie inside aiconfigurator's installation, so a new version of it is asked again. */
const CACHE = join(dirname(aiconfiguratorPython), "..", "answers.jsonl");

/** It is null where aiconfigurator has no answer. */
export function askAiconfigurator(runs: Run[]): ({ ttftMs: number; tpotMs: number } | null)[] {
  const input = JSON.stringify(runs.map(questionOf));
  const stdio: ["pipe", "pipe", "ignore"] = ["pipe", "pipe", "ignore"];
  return JSON.parse(execFileSync(aiconfiguratorPython, [SCRIPT, CACHE], { input, stdio, encoding: "utf8" }));
}

/** aiconfigurator is told all that the estimate is. */
function questionOf({ row, folder, engine, load, placement }: Run): object {
  const { gpus, attentionDp, expertParallel, tensorParallel, shape } = placement;
  return {
    model_path: folder,
    system_name: `${row.gpu}_sxm`,
    backend_name: engine,
    isl: load.isl,
    osl: load.osl,
    batch_size: Math.ceil(load.concurrency / attentionDp),
    tp_size: tensorParallel,
    attention_dp_size: attentionDp,
    ...(shape.isMoe && { moe_ep_size: expertParallel, moe_tp_size: gpus / expertParallel }),
    ...(row.kv_dtype && { kvcache_quant_mode: row.kv_dtype }),
    weights: weightsOf(row, shape.modelType),
  };
}

function weightsOf({ weight_dtype, notes }: Run["row"], modelType: string | null): string {
  if (weight_dtype === "fp4") return modelType === "gpt_oss" ? "mxfp4" : "nvfp4";
  if (weight_dtype === "fp8") return notes.includes("fp8_block") ? "fp8-blocks" : "fp8";
  return "checkpoint";
}

import { formatBytes } from "@llmkit/core";
import { describePlacement, type TuningPlan } from "@llmkit/tuner";
import { hardwareText } from "./hardware-text.js";

export function planLines(plan: TuningPlan): string[] {
  const { memory, flag } = plan;
  return [
    `${plan.model}: ${plan.experts} experts in each of ${plan.moeLayers} layers`,
    `Hardware: ${hardwareText(plan.hardware)}`,
    "",
    "Estimated memory on each GPU:",
    `  each step of ${flag}: ${formatBytes(memory.stepBytes)}`,
    `  other weights: ${formatBytes(memory.otherWeightBytes)}`,
    `  KV pool: ${memory.kvBytes === undefined ? "unknown" : formatBytes(memory.kvBytes)}`,
    `  graphs, buffers and a long prompt: ${formatBytes(memory.overheadBytes)}`,
    `Estimated max_gpu_experts: ${estimateText(plan)}`,
    "",
    `At most ${plan.mostLaunches} launches, each with a prompt of ${plan.promptTokens} tokens. The first:`,
    plan.firstCommand,
  ];
}

function estimateText({ memory, estimate, flag }: TuningPlan): string {
  if (estimate) return describePlacement(flag, estimate);
  if (estimate === null) return "none fits; lower --max-total-tokens, or use more GPUs";
  if (memory.kvBytes === undefined) return "unknown without the KV pool's size";
  return "unknown; describe the GPU with --gpu or --gpu-memory";
}

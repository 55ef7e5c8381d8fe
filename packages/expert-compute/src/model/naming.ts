// What checkpoints call their routed experts' tensors.

import { ExpertError } from "../error.js";
import type { MatrixName } from "../weights.js";
import { badCheckpoint } from "./shards.js";

// Anchored, so that a speculative head, a vision tower or a talker with experts of its own is left alone.
export const EXPERT_TENSOR: RegExp =
  /^((?:(?:model|language_model|thinker)\.)*layers\.(\d+)\.(?:mlp|block_sparse_moe|feed_forward)\.experts\.)(?:(\d+)\.)?(.+)$/;

/** Qwen's and DeepSeek's, then Mixtral's. */
const SEPARATE: Record<MatrixName, string>[] = [
  { gate: "gate_proj.weight", up: "up_proj.weight", down: "down_proj.weight" },
  { gate: "w1.weight", up: "w3.weight", down: "w2.weight" },
];
const FUSED: Record<MatrixName, string> = { gate: "gate_up_proj", up: "gate_up_proj", down: "down_proj" };

/** Follows the name of an FP8 tensor. */
export const SCALE_ENDING = "_scale_inv";

export interface LayerNaming {
  /** Whether one tensor holds all experts, with each one's gate before its up. */
  fused: boolean;
  nameOf(expert: number, matrix: MatrixName): string;
}

/** Refuses a layer whose experts have any tensor beyond three matrices and their scales. */
export function namingsOf(names: readonly string[], layers: readonly number[]): Map<number, LayerNaming> {
  const found = new Map(
    layers.map((layer) => [layer, [] as { name: string; prefix: string; ending: string; fused: boolean }[]]),
  );
  for (const name of names) {
    const [, prefix, layer, expert, ending] = EXPERT_TENSOR.exec(name) ?? [];
    found.get(Number(layer))?.push({ name, prefix, ending, fused: expert === undefined });
  }
  return new Map(
    [...found].map(([layer, tensors]) => {
      if (tensors.length === 0) {
        const example = `model.layers.${layer}.mlp.experts.0.gate_proj.weight`;
        throw badCheckpoint(
          `the checkpoint has no experts for layer ${layer} in a known naming, such as ${example}`,
        );
      }
      const { prefix, fused } = tensors[0];
      const endings = fused
        ? FUSED
        : (SEPARATE.find(({ down }) => tensors.some(({ ending }) => ending === down)) ?? SEPARATE[0]);
      const known = Object.values(endings).flatMap((ending) => [ending, ending + SCALE_ENDING]);
      const stranger = tensors.find(
        (each) => !known.includes(each.ending) || each.prefix !== prefix || each.fused !== fused,
      );
      if (stranger) {
        const meaning = stranger.ending.includes("bias")
          ? "biases"
          : "another quantisation or form of expert";
        const problem = `the checkpoint's ${stranger.name} means ${meaning}, which cannot be computed as the model does`;
        throw new ExpertError("unsupported-model", problem, { option: "weights" });
      }
      return [
        layer,
        { fused, nameOf: (expert, matrix) => `${prefix}${fused ? "" : `${expert}.`}${endings[matrix]}` },
      ];
    }),
  );
}

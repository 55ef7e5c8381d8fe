// What checkpoints call their routed experts' tensors.
import type { MatrixName } from "../../shape.js";
import { badCheckpoint, unsupportedCheckpoint } from "../checkpoint-errors.js";

// The pattern is anchored, so that a speculative head, a vision tower or a talker with experts of its own is left alone.
const LAYER = /(?:(?:model|language_model|thinker|backbone)\.)*layers\.(?<layer>\d+)\./.source;
const EXPERTS = /(?:(?:mlp|block_sparse_moe|feed_forward|ffn|mixer|moe)\.)?experts\./.source;
const MODULE = /(?<module>(?:gate_up|gate|up|down)_proj|w[123]|\w+)[._]?(?<part>.*)/.source;
const EXPERT_TENSOR = new RegExp(`^(?<prefix>${LAYER}${EXPERTS})(?:(?<expert>\\d+)\\.)?${MODULE}$`);

type ModuleNames = Record<MatrixName, string>;

/** DeepSeek-V3 names its modules as Qwen does. */
const QWEN_MODULES: ModuleNames = { gate: "gate_proj", up: "up_proj", down: "down_proj" };
const MIXTRAL_MODULES: ModuleNames = { gate: "w1", up: "w3", down: "w2" };
const FUSED_MODULES: ModuleNames = { gate: "gate_up_proj", up: "gate_up_proj", down: "down_proj" };

/** What each of a matrix's tensors can be for, with the endings that the formats give it. */
const PARTS_BY_ROLE = {
  values: ["", "weight", "weight_packed", "qweight", "blocks"],
  scales: ["weight_scale", "weight_scale_inv", "scale_inv", "scale", "scales", "qscale_weight"],
  /** One number that multiplies every scale. */
  multiplier: ["weight_scale_2"],
  /** One number that divides every scale. */
  divisor: ["weight_global_scale"],
  zeroPoints: ["weight_zero_point", "qzeros"],
  groupIndex: ["weight_g_idx", "g_idx"],
  bias: ["bias"],
};
/** These repeat the shape, or say how a GPU would round the inputs. */
const UNUSED_PARTS = [
  "weight_shape",
  "input_scale",
  "input_global_scale",
  "input_zero_point",
  "activation_scale",
  "qscale_act",
];

export type Role = keyof typeof PARTS_BY_ROLE;

const ROLE_BY_PART = new Map(
  Object.entries(PARTS_BY_ROLE).flatMap(([role, parts]) => parts.map((part) => [part, role as Role])),
);

export interface ExpertTensorName {
  name: string;
  /** The name up to the expert's number, such as `model.layers.3.mlp.experts.`. */
  prefix: string;
  /** A stacked tensor holds all of a layer's experts, and has no expert's number. */
  expert?: number;
  /** Such as `gate_proj`. */
  module: string;
  /** The rest of the name, such as `weight_scale`. */
  part: string;
}

export interface LayerNaming {
  /** Whether one tensor holds a matrix of every expert. */
  isStacked: boolean;
  /** Whether one matrix holds both the gate and the up. */
  isFused: boolean;
  /** The names of a matrix's tensors. */
  namesOf(expert: number, matrix: MatrixName): Partial<Record<Role, string>> & { values: string };
}

/** The routed experts' tensors among these names, by layer. */
export function expertTensorsOf(names: readonly string[]): Map<number, ExpertTensorName[]> {
  const byLayer = new Map<number, ExpertTensorName[]>();
  for (const name of names) {
    const groups = EXPERT_TENSOR.exec(name)?.groups;
    if (!groups) continue;
    const { layer, prefix, expert, module, part } = groups;
    const tensors = byLayer.get(Number(layer)) ?? [];
    tensors.push({ name, prefix, expert: expert === undefined ? undefined : Number(expert), module, part });
    byLayer.set(Number(layer), tensors);
  }
  return byLayer;
}

/** Refuses a layer whose experts have any tensor that would go unused. */
export function namingOf(
  layer: number,
  tensors: readonly ExpertTensorName[],
  matrices: readonly MatrixName[],
): LayerNaming {
  if (tensors.length === 0) {
    const example = `model.layers.${layer}.mlp.experts.0.gate_proj.weight`;
    throw badCheckpoint(
      `the checkpoint has no experts for layer ${layer} in a known naming, such as ${example}`,
    );
  }
  const { prefix } = tensors[0];
  const isStacked = tensors[0].expert === undefined;
  const has = (name: string): boolean => tensors.some(({ module }) => module === name);
  const modules = [MIXTRAL_MODULES, FUSED_MODULES].find(({ up }) => has(up)) ?? QWEN_MODULES;
  const usedModules = matrices.map((matrix) => modules[matrix]);

  const namesByModule = new Map<string, Partial<Record<Role, string>>>();
  const keyOf = (expert: number | undefined, module: string): string =>
    isStacked ? module : `${expert}.${module}`;
  for (const tensor of tensors) {
    if (UNUSED_PARTS.includes(tensor.part)) continue;
    const role = ROLE_BY_PART.get(tensor.part);
    const key = keyOf(tensor.expert, tensor.module);
    const names = namesByModule.get(key) ?? {};
    const isLikeFirst = tensor.prefix === prefix && (tensor.expert === undefined) === isStacked;
    if (!role || names[role] || !isLikeFirst || !usedModules.includes(tensor.module)) {
      const problem =
        "means another quantisation or form of expert, which cannot be computed as the model does";
      throw unsupportedCheckpoint(`the checkpoint's ${tensor.name} ${problem}`);
    }
    namesByModule.set(key, { ...names, [role]: tensor.name });
  }

  return {
    isStacked,
    isFused: modules === FUSED_MODULES,
    namesOf(expert, matrix) {
      const key = keyOf(expert, modules[matrix]);
      return { values: `${prefix}${key}.weight`, ...namesByModule.get(key) };
    },
  };
}

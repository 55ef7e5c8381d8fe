import type { ModelShape } from "@llmkit/model";

/**
 * What the search needs to know of a model. Bytes are those on one GPU of a tensor-parallel group.
 * A saved tuning's folder is named by a hash of these, so their names and their order must not change.
 */
export interface ModelFacts {
  /** The model as the server is to be given it. */
  path: string;
  /** The config's `model_type`. */
  type?: string;
  /** Routed experts in one MoE layer. */
  experts: number;
  moeLayerIndices: number[];
  /** The weights of all routed experts. */
  expertBytes: number;
  /** All other weights. */
  otherBytes: number;
  kvBytesPerToken: number;
  /** Linear attention's state, for one running request. */
  stateBytes: number;
  maxContext?: number;
  /** The layout is not known, so the bytes may be far off. */
  isRough: boolean;
  /** Why `kvBytesPerToken` is wrong, if it is. It then only steers the search, and is never shown. */
  unreadLayers?: string;
  /** What identifies a saved tuning in place of the sizes above. */
  nominalSizes?: Pick<ModelFacts, "expertBytes" | "otherBytes">;
  warning?: ModelShape["warning"];
}

/** The weights of all the routed experts in one MoE layer. */
export function layerExpertBytes({ expertBytes, moeLayerIndices }: ModelFacts): number {
  return expertBytes / moeLayerIndices.length;
}

export function isGgufPath(path: string): boolean {
  return /\.gguf$/i.test(path);
}

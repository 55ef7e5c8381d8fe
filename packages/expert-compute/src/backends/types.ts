import type { OptionsOf } from "@llmkit/core";
import type { Warning } from "@llmkit/results";
import type { Tensor } from "@llmkit/tensor";
import type { backendOptions } from "../option-table.js";
import type { ExpertShape } from "../shape.js";
import type { ExpertWeights } from "../weights.js";
import type { BackendName } from "./names.js";

/** A backend, device or kernel that is named here and is missing is an error. Only `auto` falls back. */
export interface BackendOptions extends OptionsOf<typeof backendOptions> {
  signal?: AbortSignal;
}

/** Weights that a backend holds. They stay until it closes. */
export interface Expert extends ExpertShape {
  readonly kernel: string;
  /** The size of the weights as this backend stores them. */
  readonly weightBytes: number;
}

/** Which experts each token goes through. A slot is one token's choice of one expert. */
export interface Routing {
  /** The number of slots that each token has. */
  topK: number;
  /** An expert for each slot, or -1 to skip it. */
  ids: Int32Array;
  /** The router's weight for each slot. */
  weights?: Float32Array;
}

/** Tokens for one expert, or for a layer's experts with a routing. */
export type ExpertJob =
  | {
      expert: Expert;
      /** Any dtype and shape whose last dimension is the expert's hidden size. The output has the same. */
      input: Tensor;
    }
  | {
      /** The layer's experts by id. Only those that the routing names must be there. */
      experts: readonly (Expert | undefined)[];
      /** `[tokens, hidden]`. */
      input: Tensor;
      /** With weights, the output is each token's weighted sum. Without, it is `[tokens, topK, hidden]`. */
      routing: Routing;
    };

/** What one call of `Backend.run` gives. */
export interface Pass {
  /** One for each job, in its input's dtype. */
  outputs: Tensor[];
  /** From the start of the work until its results are in host memory. */
  computeMs: number;
  /** The number of experts that got at least one token. */
  expertsRead: number;
  /** The size of their weights. */
  bytesRead: number;
}

export interface Backend {
  readonly name: BackendName;
  /** `cpu` or `cuda:N`. */
  readonly device: string;
  readonly computeThreads: number;
  /** The GPU's L2 cache, where the backend knows it. */
  readonly cacheBytes?: number;
  /** Fallbacks taken and hardware left unused. */
  readonly warnings: readonly Warning[];
  /** Throws `insufficient-memory` unless `count` more experts of this shape would fit. */
  checkRoom(shape: ExpertShape, count: number): void;
  load(weights: ExpertWeights, options?: { signal?: AbortSignal }): Promise<Expert>;
  /** Computes off the event loop. Tokens for one expert share one read of its weights. Calls run in turn. */
  run(jobs: readonly ExpertJob[], options?: { signal?: AbortSignal }): Promise<Pass>;
  close(): Promise<void>;
}

// The experts that a server holds, and which requests they can serve.
import { formatRanges } from "@llmkit/core";
import {
  type Backend,
  checkRouting,
  countTokens,
  type Expert,
  type ExpertJob,
  type Holding,
  type Layout,
  type Routing,
  type WeightSource,
} from "@llmkit/expert-compute";
import type { Tensor } from "@llmkit/tensor";
import { Refusal } from "../rpc/refusal.js";

// Slots of -1 may pad a small model's requests. Beyond that, top-k only multiplies the work of one message.
const PADDED_TOP_K = 64;

export interface LoadOptions {
  signal?: AbortSignal;
  /** Reports how many experts have been loaded. */
  onLoad?(done: number, total: number): void;
}

/** The tokens that one expert has been sent. */
export interface ExpertLoad {
  layer: number;
  expert: number;
  tokens: number;
}

export class HeldExperts {
  readonly #layout: Layout;
  readonly #layers = new Map<number, { experts: Expert[]; tokens: Float64Array }>();

  constructor(layout: Layout) {
    this.#layout = layout;
  }

  /** Returns the kernels that the experts use, and their mean size, since the layers of a checkpoint may differ. */
  async load(
    backend: Backend,
    source: WeightSource,
    { layers, experts: ids }: Holding,
    options: LoadOptions,
  ): Promise<Pick<Expert, "kernel" | "weightBytes">> {
    const total = layers.length * ids.length;
    backend.checkRoom(this.#layout, total);
    const kernels = new Set<string>();
    let heldBytes = 0;
    let done = 0;
    options.onLoad?.(done, total);
    for (const layer of layers) {
      const experts: Expert[] = [];
      this.#layers.set(layer, { experts, tokens: new Float64Array(this.#layout.numExperts) });
      for (const id of ids) {
        experts[id] = await backend.load(await source.weightsOf(layer, id), options);
        for (const kernel of experts[id].kernel.split("+")) kernels.add(kernel);
        heldBytes += experts[id].weightBytes;
        done++;
        options.onLoad?.(done, total);
      }
    }
    return { kernel: [...kernels].join("+"), weightBytes: heldBytes / total };
  }

  /** The job for one expert. Throws a `Refusal` unless this server holds the expert. */
  oneExpert(layer: number, id: number, input: Tensor): ExpertJob {
    if (id === -1) throw this.#outOfRange(id);
    return { expert: this.#expertsFor(layer, Int32Array.of(id))[id], input };
  }

  /** The job for a routed layer. Throws unless the routing is valid and this server holds every expert in it. */
  routed(layer: number, input: Tensor, routing: Routing): ExpertJob {
    checkRouting(input, routing);
    countTokens(input, this.#layout.hiddenSize);
    if (routing.topK > Math.max(PADDED_TOP_K, this.#layout.numExperts)) {
      throw new Refusal(
        "invalid",
        `a top-k of ${routing.topK} is more than the ${this.#layout.numExperts} experts of a layer`,
      );
    }
    return { experts: this.#expertsFor(layer, routing.ids), input, routing };
  }

  /** Adds `times` tokens to the load of each expert in `ids`. */
  count(layer: number, ids: Int32Array, times = 1): void {
    const tokens = this.#layers.get(layer)?.tokens as Float64Array;
    for (const id of ids) {
      if (id >= 0) tokens[id] += times;
    }
  }

  /** The load of each expert that has had a token. */
  loads(): ExpertLoad[] {
    const loads: ExpertLoad[] = [];
    for (const [layer, { tokens: tokensByExpert }] of this.#layers) {
      for (const [expert, tokens] of tokensByExpert.entries()) {
        if (tokens > 0) loads.push({ layer, expert, tokens });
      }
    }
    return loads;
  }

  #expertsFor(layer: number, ids: Int32Array): Expert[] {
    const { moeLayers, numExperts } = this.#layout;
    const experts = this.#layers.get(layer)?.experts;
    if (!experts && !moeLayers.includes(layer)) {
      throw new Refusal("invalid", `layer ${layer} is not among the MoE layers ${formatRanges(moeLayers)}`);
    }
    const absent = new Set<number>();
    for (const id of ids) {
      if (id < -1 || id >= numExperts) throw this.#outOfRange(id);
      if (id >= 0 && !experts?.[id]) absent.add(id);
    }
    if (experts && absent.size === 0) return experts;
    const sorted = [...absent].sort((a, b) => a - b);
    const what = experts ? `experts ${formatRanges(sorted)} of layer ${layer}` : `layer ${layer}`;
    throw new Refusal("not_held", `this worker does not hold ${what}`, sorted);
  }

  #outOfRange(id: number): Refusal {
    return new Refusal(
      "invalid",
      `expert id ${id} is out of range: a layer has experts 0 to ${this.#layout.numExperts - 1}`,
    );
  }
}

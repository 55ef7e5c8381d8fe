// The gaps between the requests that one replica gets. The deployment's arrivals are a Poisson process. A replica
// that takes every nth of them sees gaps that are sums of n exponential ones, which is a gamma distribution.
import { normalAt, streamKey, uniformAt } from "@llmkit/core";

const MIN_REQUESTS = 16_000;
const MAX_REQUESTS = 400_000;
/** A large batch needs many more requests than itself to settle. */
const REQUESTS_PER_BATCH_SLOT = 40;
/** Beyond this many replicas, a gap is drawn from an approximation of the gamma distribution, and not summed. */
const MAX_SUMMED_GAPS = 6;
/** Random stream 0 has the normal draws, and streams 1 and up have the exponential ones. */
const NORMAL_STREAM = 0;

/** Every count of replicas uses the same draws, so that chance does not decide between two counts. */
export class ArrivalGaps {
  readonly #seed: number;
  readonly #length: number;
  readonly #streams: Float64Array[] = [];
  readonly #gapsByReplicas = new Map<number, Float64Array>();

  constructor(seed: number, maxBatch: number) {
    this.#seed = seed;
    this.#length = Math.min(MAX_REQUESTS, Math.max(MIN_REQUESTS, REQUESTS_PER_BATCH_SLOT * maxBatch));
  }

  /** The gaps that one of `replicas` sees when they take the arrivals in turn, scaled to a mean of 1. */
  forOneOf(replicas: number): Float64Array {
    const known = this.#gapsByReplicas.get(replicas);
    if (known) return known;
    const drawn = replicas > MAX_SUMMED_GAPS ? this.#approximated(replicas) : this.#summed(replicas);
    const mean = drawn.reduce((total, gap) => total + gap) / this.#length;
    const gaps = drawn.map((gap) => gap / mean);
    this.#gapsByReplicas.set(replicas, gaps);
    return gaps;
  }

  #summed(replicas: number): Float64Array {
    const gaps = new Float64Array(this.#length);
    for (let stream = 1; stream <= replicas; stream++) {
      const draws = this.#draws(stream);
      for (let index = 0; index < gaps.length; index++) gaps[index] += draws[index];
    }
    return gaps;
  }

  /** Wilson and Hilferty's approximation, in which the cube root of a gamma variable is normal. */
  #approximated(replicas: number): Float64Array {
    return this.#draws(NORMAL_STREAM).map((normal) => {
      const cubeRoot = 1 - 1 / (9 * replicas) + normal / (3 * Math.sqrt(replicas));
      return Math.max(0, cubeRoot) ** 3;
    });
  }

  #draws(stream: number): Float64Array {
    const key = streamKey(this.#seed, stream);
    this.#streams[stream] ??= new Float64Array(this.#length).map((_, index) =>
      stream === NORMAL_STREAM ? normalAt(key, index) : -Math.log(1 - uniformAt(key, index)),
    );
    return this.#streams[stream];
  }
}

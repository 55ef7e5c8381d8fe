// The points of a sweep that is under way. The decode grid is laid again whenever a server runs fewer requests
// together than a point asked for.
import type { Warning } from "@llmkit/results";
import type { Outcome, Shortfall } from "../methods/method.js";
import { type Batch, type BatchLimits, batchLimitsOf } from "../profile/batch-limits.js";
import { concurrencies, type Limits, type Point, pointName } from "./grid.js";

export type Ended = Outcome & { point: Point };

/** The most requests that decoded together at `point`, which asked for more. */
type Ceiling = Shortfall & { point: Point };

export class Layout {
  readonly #planned: Point[];
  readonly #limits: Limits;
  readonly #ceilings: Ceiling[] = [];
  readonly #ended = new Map<string, Ended>();

  constructor(planned: Point[], limits: Limits) {
    this.#planned = planned;
    this.#limits = limits;
  }

  /** The prefill points, and then the decode ones by length and concurrency. */
  get points(): Point[] {
    return [...this.#prefillPoints(), ...this.#decodeRows().flat()];
  }

  get ended(): Ended[] {
    return this.points.flatMap((point) => this.#ended.get(pointName(point)) ?? []);
  }

  /** The next point to measure. A row's ends come first, since its largest point decides where the others lie. */
  next(kind: Point["kind"]): Point | undefined {
    const order =
      kind === "prefill"
        ? this.#prefillPoints()
        : this.#decodeRows().flatMap((row) => [row[0], ...row.slice(-1), ...row]);
    return order.find((point) => !this.#ended.has(pointName(point)));
  }

  /** False if the point has left the grid, since fewer requests ran than it asked for. */
  record(point: Point, outcome: Outcome): boolean {
    const { shortfall } = outcome;
    const largerPassed = this.#passedDecodePoints().some(
      ({ isl, concurrency }) => isl >= point.isl && concurrency >= point.concurrency,
    );
    // A shortfall that a larger point contradicts, or that leaves a rank idle, is a failed point and no ceiling.
    if (shortfall && !largerPassed && shortfall.requests >= this.#limits.attentionDpSize) {
      this.#ceilings.push({ ...shortfall, point });
      return false;
    }
    this.#ended.set(pointName(point), { ...outcome, point });
    return true;
  }

  get batchLimits(): BatchLimits {
    const batchOf = ({ isl, osl }: Point, requests: number): Batch => ({
      requests,
      requestTokens: isl + osl,
    });
    const ran = this.#passedDecodePoints().map((point) => batchOf(point, point.concurrency));
    const full = this.#ceilings
      .filter(({ isLimit }) => isLimit)
      .map(({ point, requests }) => batchOf(point, requests));
    return batchLimitsOf(ran, full, this.#limits.maxKvTokens);
  }

  /** For the rows that end early though the server had room. */
  get warnings(): Warning[] {
    const missed = this.#ceilings.filter(({ isLimit }) => !isLimit);
    return missed.map(({ point, requests }) => ({
      code: "no-overlap",
      message: `at ${point.isl} input tokens only ${requests} of ${point.concurrency} requests decoded together, since replies ended before the other requests began; sweep with longer replies`,
    }));
  }

  #prefillPoints(): Point[] {
    return this.#planned.filter(({ kind }) => kind === "prefill");
  }

  #passedDecodePoints(): Point[] {
    return [...this.#ended.values()]
      .filter((each) => each.point.kind === "decode" && each.case.complete)
      .map(({ point }) => point);
  }

  #decodeRows(): Point[][] {
    const decode = this.#planned.filter(({ kind }) => kind === "decode");
    const lengths = [...new Set(decode.map(({ isl }) => isl))];
    return lengths.map((length) => this.#layRow(decode.filter(({ isl }) => isl === length)));
  }

  #layRow(planned: Point[]): Point[] {
    const [{ isl }] = planned;
    // No more long requests fit than short ones. Requests that only missed each other say nothing of other lengths.
    const ceilings = this.#ceilings.filter(({ point, isLimit }) =>
      isLimit ? point.isl <= isl : point.isl === isl,
    );
    const laid = concurrenciesUnder(
      Math.min(...ceilings.map(({ requests }) => requests)),
      planned.map(({ concurrency }) => concurrency),
      this.#limits.attentionDpSize,
    );
    const ended = [...this.#ended.values()]
      .filter(({ point }) => point.kind === "decode" && point.isl === isl)
      .map(({ point }) => point.concurrency);
    return [...new Set([...laid, ...ended])]
      .sort((a, b) => a - b)
      .map((concurrency) => ({ ...planned[0], concurrency }));
  }
}

/** A ceiling that cuts off only the last point moves only that one, so that the others still compare between runs. */
function concurrenciesUnder(ceiling: number, planned: number[], dp: number): number[] {
  const top = dp * Math.floor(ceiling / dp);
  const below = planned.filter((concurrency) => concurrency < top);
  if (below.length === planned.length) return planned;
  if (below.length === planned.length - 1) return [...below, top];
  return concurrencies(dp, top, planned.length);
}

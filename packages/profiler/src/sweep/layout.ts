// The points of a sweep that is under way. The decode grid has a row of concurrencies for each input length. When a
// server runs fewer requests together than a point asked for, the rows that this affects are spaced again below it.
import type { ProfileLimits, Warning } from "@llmkit/results";
import type { PointOutcome, Shortfall } from "../methods/method.js";
import { type Batch, type BatchLimits, batchLimitsOf } from "../profile/batch-limits.js";
import { concurrencies, pointName, type SweepPoint } from "./grid.js";

export interface EndedPoint extends PointOutcome {
  point: SweepPoint;
}

/** The most requests that decoded together at `point`, which asked for more. */
interface Ceiling extends Shortfall {
  point: SweepPoint;
}

export class SweepLayout {
  readonly #planned: SweepPoint[];
  readonly #limits: ProfileLimits;
  readonly #ceilings: Ceiling[] = [];
  readonly #ended = new Map<string, EndedPoint>();

  constructor(planned: SweepPoint[], limits: ProfileLimits) {
    this.#planned = planned;
    this.#limits = limits;
  }

  /** The prefill points, and then the decode ones by length and concurrency. */
  get points(): SweepPoint[] {
    return [...this.#prefillPoints(), ...this.#decodeRows().flat()];
  }

  get ended(): EndedPoint[] {
    return this.points.flatMap((point) => this.#ended.get(pointName(point)) ?? []);
  }

  get pending(): SweepPoint[] {
    return this.points.filter((point) => !this.#ended.has(pointName(point)));
  }

  /** The next point to measure. A row's ends come first, since its largest point decides where the others lie. */
  next(kind: SweepPoint["kind"]): SweepPoint | undefined {
    const isPending = (point: SweepPoint): boolean => !this.#ended.has(pointName(point));
    if (kind === "prefill") return this.#prefillPoints().find(isPending);
    const endsFirst = this.#decodeRows().flatMap((row) => [row[0], row[row.length - 1], ...row]);
    return endsFirst.find(isPending);
  }

  /** Gives false if the point has left the grid, since fewer requests ran than it asked for. */
  record(point: SweepPoint, outcome: PointOutcome): boolean {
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
    const batchOf = ({ isl, osl }: SweepPoint, requests: number): Batch => ({
      requests,
      requestTokens: isl + osl,
    });
    const ran = this.#passedDecodePoints().map((point) => batchOf(point, point.concurrency));
    const full = this.#ceilings
      .filter(({ isLimit }) => isLimit)
      .map(({ point, requests }) => batchOf(point, requests));
    return batchLimitsOf(ran, full, this.#limits.maxKvTokens);
  }

  /** One for each row that ends early though the server had room. */
  get warnings(): Warning[] {
    const missed = this.#ceilings.filter(({ isLimit }) => !isLimit);
    return missed.map(({ point, requests }) => ({
      code: "no-overlap",
      severity: "note",
      message: `at ${point.isl} input tokens only ${requests} of ${point.concurrency} requests decoded together, since replies ended before the other requests began; sweep with longer replies`,
    }));
  }

  #prefillPoints(): SweepPoint[] {
    return this.#planned.filter(({ kind }) => kind === "prefill");
  }

  #passedDecodePoints(): SweepPoint[] {
    return [...this.#ended.values()]
      .filter((each) => each.point.kind === "decode" && each.case.complete)
      .map(({ point }) => point);
  }

  #decodeRows(): SweepPoint[][] {
    const decode = this.#planned.filter(({ kind }) => kind === "decode");
    const lengths = [...new Set(decode.map(({ isl }) => isl))];
    return lengths.map((length) => this.#currentRow(decode.filter(({ isl }) => isl === length)));
  }

  #currentRow(planned: SweepPoint[]): SweepPoint[] {
    const [{ isl }] = planned;
    // No more long requests fit than short ones. Requests that only missed each other say nothing of other lengths.
    const ceilings = this.#ceilings.filter(({ point, isLimit }) =>
      isLimit ? point.isl <= isl : point.isl === isl,
    );
    const spaced = concurrenciesUnder(
      Math.min(...ceilings.map(({ requests }) => requests)),
      planned.map(({ concurrency }) => concurrency),
      this.#limits.attentionDpSize,
    );
    const ended = [...this.#ended.values()]
      .filter(({ point }) => point.kind === "decode" && point.isl === isl)
      .map(({ point }) => point.concurrency);
    return [...new Set([...spaced, ...ended])]
      .sort((a, b) => a - b)
      .map((concurrency) => ({ ...planned[0], concurrency }));
  }
}

/** A ceiling that cuts off only the last point moves only that one, so that the others still compare between runs. */
function concurrenciesUnder(ceiling: number, planned: number[], ranks: number): number[] {
  const top = ranks * Math.floor(ceiling / ranks);
  const below = planned.filter((concurrency) => concurrency < top);
  if (below.length === planned.length) return planned;
  if (below.length === planned.length - 1) return [...below, top];
  return concurrencies(ranks, top, planned.length);
}

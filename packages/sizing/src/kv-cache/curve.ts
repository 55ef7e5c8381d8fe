// The hit rate against a cache's bytes, and the two points of that curve which have names.
import type { CurvePoint } from "@llmkit/results";
import { smallestPassing } from "./bisect.js";
import type { Reuse } from "./reuse/reuse.js";

/** The knee gives this share of the ceiling's hits. bench-storage names a saturating depth by the same rule. */
const KNEE_SHARE = 0.9;
/** The curve spans at most this many doublings, which end at the ceiling. */
const MAX_DOUBLINGS = 12;
const DRAWN_POINTS_PER_DOUBLING = 4;

export class HitCurve {
  constructor(
    private readonly reuse: Reuse,
    private readonly bytesPerToken: number,
  ) {}

  pointAt(capacityBytes: number): CurvePoint {
    return { capacityBytes, hitRate: this.reuse.hitRate(Math.floor(capacityBytes / this.bytesPerToken)) };
  }

  /** Both are left out where no prompt repeats a prefix. */
  landmarks(): { knee?: CurvePoint; ceiling?: CurvePoint } {
    const { reuse, bytesPerToken } = this;
    if (reuse.deepestHit === 0) return {};
    const ceiling = this.pointAt(reuse.deepestHit * bytesPerToken);
    const ceilingHits = reuse.allHitTokens(reuse.deepestHit);
    const isNearCeiling = (tokens: number): boolean => reuse.allHitTokens(tokens) / ceilingHits >= KNEE_SHARE;
    const knee = this.pointAt(smallestPassing(0, reuse.deepestHit, isNearCeiling) * bytesPerToken);
    return { knee, ceiling };
  }

  /** Powers of two, so that the cases of two traces or two runs have the same capacities. */
  defaultCapacities(): number[] {
    return this.#capacities(1);
  }

  drawnPoints(): CurvePoint[] {
    return this.#capacities(DRAWN_POINTS_PER_DOUBLING).map((bytes) => this.pointAt(bytes));
  }

  #capacities(pointsPerDoubling: number): number[] {
    const { deepestHit, footprintTokens, blockTokens } = this.reuse;
    const last = Math.ceil(Math.log2((deepestHit || footprintTokens) * this.bytesPerToken));
    const oneBlock = Math.floor(Math.log2(blockTokens * this.bytesPerToken));
    const first = Math.min(last - 1, Math.max(oneBlock, last - MAX_DOUBLINGS));
    const length = (last - first) * pointsPerDoubling + 1;
    return Array.from({ length }, (_, index) => Math.round(2 ** (first + index / pointsPerDoubling)));
  }
}

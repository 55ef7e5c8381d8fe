import { sum } from "@llmkit/core";
import type { Case, ProfileLimits, Warning } from "@llmkit/results";
import type { ProfileOptions } from "../options.js";
import type { SweepPoint } from "./grid.js";
import { withSweep } from "./open.js";
import { PointStore } from "./store.js";

export interface PlannedPoint extends SweepPoint {
  expectedS: number;
  /** An unfinished sweep has measured it already. */
  saved: boolean;
}

export interface ProfilePlan extends ProfileLimits {
  source: Case["source"];
  /**
   * An adaptive sweep takes only some of the decode points, and a server that runs fewer requests at once than it
   * states gets smaller ones.
   */
  points: PlannedPoint[];
  /** For a server it assumes 30 ms a token, and a prefill of 10,000 tokens/s. */
  expectedS: number;
  warnings: Warning[];
}

/** The points and their time. It asks a server for its limits, but sends no load and writes nothing. */
export function planProfile(options: ProfileOptions = {}): Promise<ProfilePlan> {
  return withSweep(options, async (sweep) => {
    const { method, limits, warnings } = sweep;
    const store = new PointStore(sweep);
    const points: PlannedPoint[] = [];
    for (const point of sweep.points) {
      const saved = (await store.read(point)) !== undefined;
      points.push({ ...point, expectedS: method.expectedMs(point) / 1000, saved });
    }
    const expectedS = sum(points.filter(({ saved }) => !saved).map((point) => point.expectedS));
    return { source: method.deployment.source, ...limits, points, expectedS, warnings };
  });
}

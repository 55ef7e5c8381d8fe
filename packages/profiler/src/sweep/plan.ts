import type { Case, Warning } from "@llmkit/results";
import type { ProfileOptions } from "../options.js";
import type { Limits, Point } from "./grid.js";
import { withJob } from "./job.js";
import { Store } from "./store.js";

export interface ProfilePlan extends Limits {
  source: Case["source"];
  /**
   * `saved` ones are from an unfinished sweep. An adaptive sweep takes only some of the decode points, and a server
   * that runs fewer requests at once than it states gets smaller ones.
   */
  points: (Point & { expectedS: number; saved: boolean })[];
  /** For a server it assumes 30 ms a token, and a prefill of 10,000 tokens/s. */
  expectedS: number;
  warnings: Warning[];
}

/** The points and their time. It asks a server for its limits, but sends no load and writes nothing. */
export function planProfile(options: ProfileOptions = {}): Promise<ProfilePlan> {
  return withJob(options, async (job) => {
    const store = new Store(job);
    const points: ProfilePlan["points"] = [];
    for (const point of job.points)
      points.push({
        ...point,
        expectedS: job.method.expectedMs(point) / 1000,
        saved: (await store.read(point)) !== undefined,
      });
    const expectedS = points.reduce((sum, point) => sum + (point.saved ? 0 : point.expectedS), 0);
    return { source: job.method.deployment.source, ...job.limits, points, expectedS, warnings: job.warnings };
  });
}

import type { Case, Warning } from "@llmkit/results";
import { usableCpus } from "@llmkit/system";
import type { Phase } from "./phase.js";
import { depthOf, type Shape } from "./shape.js";

const BUSY = 0.9;
// CPU time is counted in hundredths of a second, so shorter phases tell nothing.
const LONG_ENOUGH_S = 0.5;
const LOW_DEPTH = 0.8;

/** Names a phase in which this process, and not the storage, may have set the pace. */
export function cpuLimit(
  { spent, seconds, flows }: Pick<Phase, "spent" | "seconds" | "flows">,
  cpus = usableCpus(),
): string | undefined {
  if (!spent || seconds < LONG_ENOUGH_S) return undefined;
  const doing =
    flows.read.pages === 0 ? "writing" : flows.write.pages === 0 ? "reading" : "reading and writing";
  const percent = (share: number): number => Math.min(100, Math.round(100 * share));
  if (spent.cpuS / seconds >= BUSY * cpus)
    return `all CPUs were ${percent(spent.cpuS / seconds / cpus)}% busy while ${doing}`;
  if (spent.busiestThreadS / seconds < BUSY) return undefined;
  return `one thread was ${percent(spent.busiestThreadS / seconds)}% busy while ${doing}`;
}

/** What to know before trusting a case's figures. */
export function caseWarnings(
  { name, metrics, settings }: Case,
  shape: Shape,
  cpuLimits: string[],
): Warning[] {
  const warnings: Warning[] = [];
  const warn = (code: string, message: string): number => warnings.push({ code, message, case: name });
  const depth = depthOf(shape);
  if (cpuLimits.length > 0) {
    warn(
      "client-bound",
      `${cpuLimits[0]}, so the storage may be faster than this; try larger pages, more jobs or less verifying`,
    );
  }
  // A round drains, so a device that serves its pages one by one sees about half of them on average.
  const expected = shape.workload === "rounds" ? (depth + 1) / 2 : depth;
  const achieved = metrics.achieved_depth?.value ?? depth;
  if (achieved < LOW_DEPTH * expected) {
    const cause = "the device's queue is shorter, or it waited for this process";
    warn("low-depth", `${achieved.toFixed(1)} requests were in flight on average, not ${depth}: ${cause}`);
  }
  if (settings.pageCacheBypassed === false && metrics.completed?.value) {
    const asked = settings.direct
      ? "direct I/O was accepted, but reads did not reach the device"
      : "the page cache was in use";
    warn("page-cache", `${asked}: reads can come from memory, and the write rate includes the flush`);
  }
  if (metrics.verified_percent?.value === 0)
    warn("unverified", "no timed read was compared with what was written");
  const promptPages = shape.tokens?.promptPages ?? Infinity;
  if (promptPages < depth && metrics.estimated_prompt_load_ms) {
    const advice = `rounds of ${promptPages} entries on one job measure it alone`;
    warn(
      "short-prompt",
      `the prompt has ${promptPages} pages, and its time assumes ${depth} in flight; ${advice}`,
    );
  }
  return warnings;
}

import type { Case, Warning } from "@llmkit/results";
import { usableCpus } from "@llmkit/system";
import type { Phase } from "./phase.js";
import type { ReadSource } from "./read-source.js";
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
export function caseWarnings({ name, metrics }: Case, shape: Shape, cpuLimits: string[]): Warning[] {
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

/** What is known of a cache's part in a case's figures. */
export function cacheWarning(
  { name, metrics, settings }: Case,
  source: ReadSource | undefined,
  omitsReads: boolean,
): Warning[] {
  if (source === undefined || source === "storage" || !metrics.completed?.value) return [];
  const cause = settings.direct ? "direct I/O was accepted, but" : "the page cache was in use, and";
  const findings = {
    memory: omitsReads
      ? `${cause} reads did not reach the device: their speed was memory's, so it is left out`
      : "the page cache was in use: the read figures are memory's",
    buffered: "the page cache was in use: reads can come from memory",
    unknown:
      "direct I/O was accepted, but nothing shows that this file system honours it: reads can come from memory",
  };
  return [
    { code: "page-cache", message: `${findings[source]}, and the write rate includes the flush`, case: name },
  ];
}

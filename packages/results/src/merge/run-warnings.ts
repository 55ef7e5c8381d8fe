// What a reader must know of the run as a whole.
import type { Environment, ResultDocument, Warning } from "../document.js";
import { warningsFrom } from "../warnings.js";
import type { Rank } from "./gather.js";
import { describeUnlike, largestFirst, nameRanks, nameWithHosts, someOf } from "./names.js";

// NTP keeps a cluster well within this.
const SKEW_MS = 100;

const facts: Record<string, (environment: Environment) => unknown> = {
  "the CPU": ({ cpu }) => cpu,
  "the CPU count": ({ cpuCount }) => cpuCount,
  "the CPU quota": ({ cpuQuota }) => cpuQuota,
  "the list of GPUs": ({ gpus }) => gpus?.map(({ name }) => name),
  "the kernel": ({ kernel }) => kernel,
  "the huge page mode": ({ hugePages }) => hugePages,
  "the file system": ({ mount }) => (mount as { type?: string } | undefined)?.type,
  "Node's version": ({ node }) => node,
  "llmkit's version": ({ packages }) => packages,
};

export function runWarnings(ranks: readonly Rank[], missing: readonly number[]): Warning[] {
  const skewed = largestFirst(
    ranks.filter(({ clockOffsetMs }) => Math.abs(clockOffsetMs) > SKEW_MS),
    ({ host }) => host,
  ).map((group) => {
    const [{ clockOffsetMs: ms }] = group;
    return `${nameWithHosts(group)} ${(Math.abs(ms) / 1000).toFixed(1)} s ${ms > 0 ? "ahead" : "behind"}`;
  });
  const unlike = Object.entries(facts).flatMap(
    ([fact, read]) => describeUnlike(fact, ranks, (rank) => [rank, read(rank.environment)]) ?? [],
  );
  const own = warningsFrom({
    "missing-ranks":
      missing.length > 0 &&
      `without ${nameRanks(missing)}, counts and times cover only the other ranks, and rates are left out`,
    "clock-skew":
      skewed.length > 0 && `clocks differ from rank 0's, which was corrected for: ${someOf(skewed)}`,
    "ranks-unlike": unlike.length > 0 && unlike.join("; "),
  });
  return [...own, ...passedOn(ranks)];
}

/** Each kind of the ranks' own warnings once, in the words of the first that has it. */
function passedOn(ranks: readonly Rank[]): Warning[] {
  // The merged samples are counted afresh.
  const all = ranks.flatMap((rank) =>
    rank.warnings.filter(({ code }) => code !== "few-samples").map((warning) => ({ rank, warning })),
  );
  return largestFirst(all, ({ warning }) => [warning.code, warning.severity, warning.case]).map((group) => {
    const [first, ...others] = new Set(group.map(({ rank }) => rank));
    const words = group.filter(({ rank }) => rank === first).map(({ warning }) => warning.message);
    const likewise = others.length > 0 ? `; likewise ${nameWithHosts(others)}` : "";
    return { ...group[0].warning, message: `${nameWithHosts([first])}: ${words.join("; ")}${likewise}` };
  });
}

/** A rank's own failure comes first, since it is what stopped the others. */
export function runError(ranks: readonly Rank[], missing: readonly number[]): ResultDocument["error"] {
  const stopped = ranks.filter(({ error }) => error);
  const cause = stopped.find(({ error }) => error?.code !== "rank-lost") ?? stopped[0];
  const absence =
    missing.length > 0 && `there is no result of ${nameRanks(missing)}, of ${ranks[0].worldSize} ranks`;
  if (!cause?.error) return absence ? { code: "ranks-missing", message: absence } : undefined;
  const { code, message } = cause.error;
  return { code, message: `${nameWithHosts([cause])}: ${message}${absence ? `; ${absence}` : ""}` };
}

// What a reader must know about the merged run as a whole.
import type { Environment, StopReason, Warning } from "../document.js";
import { warningsFrom } from "../warnings.js";
import { describeDifference, groupsBySize, listFirstFew, nameRanks, nameWithHosts } from "./messages.js";
import type { Rank } from "./types.js";

// NTP keeps the clocks of a cluster well within this.
const MAX_CLOCK_OFFSET_MS = 100;

/** The facts that should be the same on every rank, by what a message calls them. */
const machineFacts: Record<string, (environment: Environment) => unknown> = {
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

export function runWarnings(ranks: readonly Rank[], missingRanks: readonly number[]): Warning[] {
  const skews = describeClockSkews(ranks);
  const differences = describeMachineDifferences(ranks);
  const mergeWarnings = warningsFrom({
    "missing-ranks":
      missingRanks.length > 0 &&
      `without ${nameRanks(missingRanks)}, counts and times cover only the other ranks, and rates are left out`,
    "clock-skew":
      skews.length > 0 && `clocks differ from rank 0's, which was corrected for: ${listFirstFew(skews)}`,
    "ranks-unlike": differences.length > 0 && differences.join("; "),
  });
  return [...mergeWarnings, ...warningsOfRanks(ranks)];
}

/** One phrase for each host whose clock is far from rank 0's. */
function describeClockSkews(ranks: readonly Rank[]): string[] {
  const skewed = ranks.filter(({ clockOffsetMs }) => Math.abs(clockOffsetMs) > MAX_CLOCK_OFFSET_MS);
  return groupsBySize(skewed, ({ host }) => host).map((group) => {
    const { clockOffsetMs } = group[0];
    const seconds = (Math.abs(clockOffsetMs) / 1000).toFixed(1);
    return `${nameWithHosts(group)} ${seconds} s ${clockOffsetMs > 0 ? "ahead" : "behind"}`;
  });
}

function describeMachineDifferences(ranks: readonly Rank[]): string[] {
  return Object.entries(machineFacts).flatMap(([subject, read]) => {
    const values = ranks.map((rank) => ({ rank, value: read(rank.environment) }));
    return describeDifference(subject, values) ?? [];
  });
}

/** Each kind of the ranks' own warnings once, with its severity, and in the words of the first rank that has it. */
function warningsOfRanks(ranks: readonly Rank[]): Warning[] {
  const everyWarning = ranks.flatMap((rank) => rank.warnings.map((warning) => ({ rank, warning })));
  // One rank's shortage of samples says nothing about the merged samples, which `buildCase` counts again.
  const carried = everyWarning.filter(({ warning }) => warning.code !== "few-samples");
  const kinds = groupsBySize(carried, ({ warning }) => [warning.code, warning.severity, warning.case]);
  return kinds.map((group) => {
    const [first, ...others] = new Set(group.map(({ rank }) => rank));
    const messages = group.filter(({ rank }) => rank === first).map(({ warning }) => warning.message);
    const likewise = others.length > 0 ? `; likewise ${nameWithHosts(others)}` : "";
    return { ...group[0].warning, message: `${nameWithHosts([first])}: ${messages.join("; ")}${likewise}` };
  });
}

/** The merged document's `error`, if a rank stopped early or is missing. */
export function runError(ranks: readonly Rank[], missingRanks: readonly number[]): StopReason | undefined {
  const stopped = ranks.filter(({ error }) => error);
  // A rank's own failure is what made the others stop with `rank-lost`, so it is the one to report.
  const culprit = stopped.find(({ error }) => error?.code !== "rank-lost") ?? stopped[0];

  const causes: string[] = [];
  if (culprit?.error) causes.push(`${nameWithHosts([culprit])}: ${culprit.error.message}`);
  if (missingRanks.length > 0) {
    causes.push(`there is no result of ${nameRanks(missingRanks)}, of ${ranks[0].worldSize} ranks`);
  }
  if (causes.length === 0) return undefined;
  return { code: culprit?.error?.code ?? "ranks-missing", message: causes.join("; ") };
}

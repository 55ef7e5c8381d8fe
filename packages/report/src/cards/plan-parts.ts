// What the cards of `llmkit size` and `profile-decode plan` both say.
import type { Case } from "@llmkit/results";
import { formatCount, formatFigure, joinPresent } from "../format.js";
import { getOwn } from "../lists.js";
import type { Command, Fact } from "../outline-types.js";
import { presentFacts } from "./tiles.js";

/** A plan's `load` has its targets at the end, as in "...; at p95, TTFT within 1000 ms and ITL within 20 ms". */
const LOAD_AND_TARGETS = /^(.*); at (p[\d.]+, .*)$/s;
const POOL_LABELS: Record<string, string> = { prefill: "Prefill", decode: "Decode" };

interface Pool {
  replicas: number;
  maxRequestRate?: number;
  ttftMs?: number;
  itlMs?: number;
  limit?: string;
}

export function demandFacts({ load }: { load?: string }, cases: Case[]): Fact[] {
  const text = load ?? demandOfParams(cases.at(0)?.params ?? {});
  const [, loadText = text, targets] = LOAD_AND_TARGETS.exec(text ?? "") ?? [];
  return presentFacts({ Load: loadText, Targets: targets && `At ${targets}` });
}

/** The first release recorded the load only in the params of a plan's cases. */
function demandOfParams(params: Case["params"]): string | undefined {
  const { requestRate, isl, osl, prefixHitRate, percentile, ttftMs, itlMs } = params;
  if (![requestRate, isl, osl, percentile, ttftMs, itlMs].every(Number.isFinite)) return undefined;
  const cachedPercent = Math.round(100 * Number(prefixHitRate ?? 0));
  const cached = cachedPercent > 0 ? `, ${cachedPercent}% of each prompt cached` : "";
  const targets = `at p${percentile}, TTFT within ${ttftMs} ms and ITL within ${itlMs} ms`;
  return `${requestRate} requests/s of ${isl} tokens in and ${osl} out${cached}; ${targets}`;
}

/** Says what a pool is, what latencies it is expected to have, and what would make it need another replica. */
export function poolFacts(role: string, pool: Pool, percentile: number, layout?: string): Fact[] {
  const { replicas, ttftMs, itlMs, maxRequestRate, limit } = pool;
  const latencies = joinPresent(
    [
      ttftMs !== undefined && `TTFT ${formatFigure(ttftMs)} ms`,
      itlMs !== undefined && `ITL ${formatFigure(itlMs)} ms`,
    ],
    " and ",
  );
  const capacity = [
    maxRequestRate !== undefined && `Holds up to ${formatFigure(maxRequestRate)} requests/s`,
    limit && `limited by the ${limit}`,
  ];
  const sentences = [
    joinPresent([formatCount(replicas, "replica"), layout], " of "),
    latencies && `At p${percentile}, ${latencies}`,
    joinPresent(capacity, ", "),
  ];
  return [{ label: getOwn(POOL_LABELS, role) ?? "Replicas", text: `${joinPresent(sentences, ". ")}.` }];
}

export function confirmingCommands(deployment: string | undefined, replica: string | undefined): Command[] {
  return presentFacts({
    "Confirm it on the whole deployment": deployment,
    "Or confirm it on one co-located replica": replica,
  });
}

// The headlines of the tools whose answer is more than their cases.
import { formatBytes } from "@llmkit/core";
import type {
  CaptureSummary,
  CheckStatus,
  RateSearchMetricName,
  RateSearchParams,
  ResultDocument,
} from "@llmkit/results";
import { type Extras, readExtras } from "@llmkit/results/read-extras";
import { bestWithinLimits, rateSearchCase } from "../best-case.js";
import { formatCount, formatFigure, formatList, joinPresent } from "../format.js";
import { getOwn } from "../lists.js";
import type { Headline } from "../outline-types.js";
import { caseTiles } from "./cases.js";
import { estimateHeadline } from "./estimate.js";
import { kvCacheHeadline } from "./kv-cache.js";
import { deploymentsHeadline, sizingHeadline } from "./plans.js";
import { servingTuningHeadline } from "./serving-tuning.js";
import { numberTiles } from "./tiles.js";

/** Gives undefined for a result that has only cases. */
export function toolHeadline(document: ResultDocument): Headline | undefined {
  const { tuning, servingTuning, sizing, estimate, deployments, kvCache, capture, checks } =
    readExtras(document);
  if (checks) return doctorHeadline(checks);
  if (tuning) return tuningHeadline(tuning);
  if (servingTuning) return servingTuningHeadline(servingTuning, document.cases);
  if (sizing) return sizingHeadline(sizing, document.cases);
  if (estimate) return estimateHeadline(estimate, document.cases);
  if (deployments) return deploymentsHeadline(deployments, document.cases);
  if (kvCache) return kvCacheHeadline(kvCache, document.cases);
  if (capture) return captureHeadline(capture);
  return rateSearchHeadline(document);
}

/** Says what limits the batches of a profile, and so the best case that the profile can have. */
export function runningLimitNote(document: ResultDocument): string | undefined {
  const { maxRunningRequests, foundRunningLimit } = readExtras(document).profile ?? {};
  if (maxRunningRequests === undefined) return undefined;
  const evidence = foundRunningLimit ? ", as its token times show" : "";
  return `The server runs at most ${formatCount(maxRunningRequests, "request")} at once${evidence}.`;
}

function tuningHeadline({ answer, flag, trials }: Extras["tuning"]): Headline {
  const launches = { label: "Launches", value: trials.length };
  if (!answer) return { title: "No placement was confirmed", tone: "bad", tiles: numberTiles([launches]) };
  const { max, recommended, failed, marginBytes, command } = answer;
  const margin = marginBytes > 0 ? `margin of about ${formatBytes(marginBytes)}` : undefined;
  return {
    title: `Serve with ${flag} ${recommended.value}`,
    note: failed
      ? `${max.value} passed, and ${failed.value} lacked memory.`
      : "All the experts fit on the GPU.",
    tiles: numberTiles([
      { label: "Recommended on the GPU", value: recommended.gpuExperts, unit: "experts/layer", note: margin },
      { label: "Most that fit", value: max.gpuExperts, unit: "experts/layer" },
      launches,
    ]),
    commands: [{ label: "Start the server", text: command }],
  };
}

function captureHeadline(capture: Extras["capture"]): Headline {
  const { reason, recorded, now, files, failures, limits } = capture;
  const matching = files.filter(({ status }) => status === "match").length;
  const engines = recorded ? `Recorded on ${recorded.engine}, now on ${now?.engine}.` : now?.engine;
  return {
    ...captureVerdict(capture),
    note: reason ?? engines,
    tiles: numberTiles([
      { label: "Files that match", value: recorded && matching },
      { label: "Files that differ", value: recorded && files.length - matching },
      { label: "Failures", value: now && failures.length },
      { label: "Limits broken", value: now && limits.length },
    ]),
  };
}

function captureVerdict({
  verdict,
  inconclusive,
  recorded,
}: Extras["capture"]): Pick<Headline, "title" | "tone"> {
  const isVerdict = (name: CaptureSummary["verdict"]): boolean => verdict === name;
  if (isVerdict("failed")) return { title: "The check failed", tone: "bad" };
  if (!isVerdict("passed")) return { title: `The check was ${verdict}`, tone: "warn" };
  const title = recorded ? "The server behaves as recorded" : "The baseline was recorded";
  return inconclusive
    ? { title: `${title}, as far as could be told`, tone: "warn" }
    : { title, tone: "good" };
}

function doctorHeadline(checks: Extras["checks"]): Headline {
  const namesWith = (status: CheckStatus): string[] =>
    checks.filter((check) => check.status === status).map(({ name }) => name);
  const broken = namesWith("broken");
  return {
    title: broken.length > 0 ? `Broken: ${formatList(broken)}` : "Nothing that is installed is broken",
    tone: broken.length > 0 ? "bad" : undefined,
    tiles: numberTiles([
      { label: "Work", value: namesWith("ok").length },
      { label: "Unavailable", value: namesWith("unavailable").length },
      { label: "Broken", value: broken.length },
    ]),
  };
}

/** For bench-serving's search for the highest request rate that meets the latency limits. */
function rateSearchHeadline(document: ResultDocument): Headline | undefined {
  const search = rateSearchCase(document);
  if (!search) return undefined;
  const metricValue = (name: RateSearchMetricName): number | undefined => getOwn(search.metrics, name)?.value;
  const maxRate = metricValue("max_request_rate");
  const failingRate = metricValue("lowest_failing_rate");
  const { ttftMs, tpotMs, percentile } = (search.params.search ?? {}) as Partial<RateSearchParams>;
  const hasLimits = [ttftMs, tpotMs, percentile].every(Number.isFinite);
  const atMaxRate = bestWithinLimits(document);
  const bound = failingRate === undefined ? "to at least" : "up to";
  return {
    title:
      maxRate === undefined
        ? "No request rate met the limits"
        : `The limits hold ${bound} ${formatFigure(maxRate)} requests/s`,
    note: joinPresent(
      [
        hasLimits && `At p${percentile}: TTFT within ${ttftMs} ms, and TPOT within ${tpotMs} ms.`,
        `${formatCount(metricValue("trials") ?? 0, "rate")} tried.`,
        atMaxRate && "The other figures are at the highest rate that held.",
      ],
      " ",
    ),
    tiles: [
      ...numberTiles([
        { label: "Highest rate that held", value: maxRate, unit: "requests/s" },
        { label: "Lowest that did not", value: failingRate, unit: "requests/s" },
      ]),
      ...(atMaxRate ? caseTiles(atMaxRate) : []),
    ],
  };
}

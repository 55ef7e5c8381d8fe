// The answer of each tool that has one of its own.

import { formatBytes } from "@llmkit/core";
import type { ResultDocument } from "@llmkit/results";
import { type Extras, readExtras } from "@llmkit/results/read-extras";
import { own } from "../cases.js";
import type { Headline, Tile } from "../model.js";
import { counted, figure, listed } from "../words.js";

export function toolHeadline(document: ResultDocument): Headline | undefined {
  const { tuning, sizing, capture, checks } = readExtras(document);
  if (checks) return doctorHeadline(checks);
  if (tuning) return tuningHeadline(tuning);
  if (sizing) return sizingHeadline(sizing);
  return capture ? captureHeadline(capture) : searchHeadline(document);
}

function tile(label: string, value: number | undefined, unit?: string, note?: string): Tile[] {
  return value === undefined ? [] : [{ label, value: figure(value), unit, note }];
}

function tuningHeadline({ answer, flag, trials }: Extras["tuning"]): Headline {
  const launches = tile("Launches", trials.length);
  if (!answer) return { title: "No placement was confirmed", tone: "bad", tiles: launches };
  const { max, recommended, failed, marginBytes, command } = answer;
  return {
    title: `Serve with ${flag} ${recommended.value}`,
    note: failed
      ? `${max.value} passed, and ${failed.value} lacked memory.`
      : "All the experts fit on the GPU.",
    tiles: [
      ...tile(
        "Recommended on the GPU",
        recommended.gpuExperts,
        "experts/layer",
        marginBytes > 0 ? `margin of about ${formatBytes(marginBytes)}` : undefined,
      ),
      ...tile("Most that fit", max.gpuExperts, "experts/layer"),
      ...launches,
    ],
    command,
  };
}

function sizingHeadline(sizing: Extras["sizing"]): Headline {
  const { separate, colocated, dynamo, percentile, confirm } = sizing;
  const fewest = Math.min(separate?.gpus ?? Infinity, colocated?.gpus ?? Infinity);
  const layout = fewest === colocated?.gpus ? "co-located replicas" : "separate pools";
  return {
    ...(fewest < Infinity
      ? { title: `The p${percentile} targets need ${counted(fewest, "GPU")}, as ${layout}` }
      : { title: "No number of GPUs meets the targets", tone: "bad" }),
    note: sizingNote(sizing),
    sources: ["estimated"],
    tiles: [
      ...tile(
        "Separate pools",
        separate?.gpus,
        "GPUs",
        `${separate?.prefill.replicas} prefill + ${separate?.decode.replicas} decode replicas`,
      ),
      ...tile("Co-located", colocated?.gpus, "GPUs", counted(colocated?.replicas ?? 0, "replica")),
      ...tile("Dynamo's planner", dynamo?.gpus, "GPUs", "for the mean, without queueing"),
    ],
    command: confirm?.deployment,
  };
}

function sizingNote(sizing: Extras["sizing"]): string {
  const { profileSource, profiles = [], maxBatch, unlike = [], unreachable } = sizing;
  const [prefill, decode] = profiles.map(({ hardware }) => hardware);
  const hardware = prefill === decode ? `Replica: ${decode}` : `Prefill: ${prefill} · Decode: ${decode}`;
  return [
    listed(unreachable),
    prefill && decode && hardware,
    unlike.length > 0 && `No co-located answer, since ${listed(unlike)}`,
    maxBatch !== undefined && `A replica decodes at most ${counted(maxBatch, "request")} at once`,
    `The profile is ${profileSource === "unknown" ? "of unknown source" : profileSource}.`,
  ]
    .filter(Boolean)
    .join(" · ");
}

/** What limits the batches of a profile, and so the best case that it can have. */
export function runningLimitNote(document: ResultDocument): string | undefined {
  const { maxRunningRequests, foundRunningLimit } = readExtras(document).profile ?? {};
  if (maxRunningRequests === undefined) return undefined;
  const evidence = foundRunningLimit ? ", as its token times show" : "";
  return `The server runs at most ${counted(maxRunningRequests, "request")} at once${evidence}.`;
}

function captureHeadline(capture: Extras["capture"]): Headline {
  const { verdict, inconclusive, reason, recorded, now, files, failures, limits } = capture;
  const differing = files.filter(({ status }) => status !== "match").length;
  const passed = recorded ? "The server behaves as recorded" : "The baseline was recorded";
  const other = verdict === "failed" ? "The check failed" : `The check was ${verdict}`;
  return {
    title: verdict === "passed" ? passed + (inconclusive ? ", as far as could be told" : "") : other,
    tone: verdict === "failed" ? "bad" : verdict === "passed" && !inconclusive ? "good" : "warn",
    note: reason ?? (recorded ? `Recorded on ${recorded.engine}, now on ${now?.engine}.` : now?.engine),
    tiles: [
      ...(recorded
        ? [...tile("Files that match", files.length - differing), ...tile("Files that differ", differing)]
        : []),
      ...(now ? [...tile("Failures", failures.length), ...tile("Limits broken", limits.length)] : []),
    ],
  };
}

function doctorHeadline(checks: Extras["checks"]): Headline {
  const [ok, unavailable, broken] = ["ok", "unavailable", "broken"].map((status) =>
    checks.filter((check) => check.status === status).map(({ name }) => name),
  );
  return {
    title: broken.length > 0 ? `Broken: ${listed(broken)}` : "Nothing that is installed is broken",
    tone: broken.length > 0 ? "bad" : undefined,
    tiles: [
      ...tile("Work", ok.length),
      ...tile("Unavailable", unavailable.length),
      ...tile("Broken", broken.length),
    ],
  };
}

function searchHeadline({ cases }: ResultDocument): Headline | undefined {
  const search = cases.find(({ params }) => Object.hasOwn(params, "search"));
  if (!search) return undefined;
  const [met, missed, trials] = ["max_request_rate", "lowest_failing_rate", "trials"].map(
    (name) => own(search.metrics, name)?.value,
  );
  const { ttftMs, tpotMs, percentile } = (search.params.search ?? {}) as Record<string, unknown>;
  const hasLimits = [ttftMs, tpotMs, percentile].every(Number.isFinite);
  return {
    title:
      met === undefined
        ? "No request rate met the limits"
        : `The limits hold ${missed === undefined ? "to at least" : "up to"} ${figure(met)} requests/s`,
    note: hasLimits
      ? `At p${percentile}: TTFT within ${ttftMs} ms, and TPOT within ${tpotMs} ms.`
      : undefined,
    tiles: [
      ...tile("Highest rate that held", met, "requests/s"),
      ...tile("Lowest that did not", missed, "requests/s"),
      ...tile("Rates tried", trials),
    ],
  };
}

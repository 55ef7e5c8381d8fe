// What a result document says about a server.
import { formatRanges, withoutUndefined } from "@llmkit/core";
import type { RankInfo } from "@llmkit/ranks";
import { buildCase, type Case, createResult, type ResultDocument, stopReason } from "@llmkit/results";
import { recordedVersions } from "../assets.js";
import type { WorkerInfos } from "../rpc/metadata.js";
import type { ExpertServer } from "../server/serve.js";
import { serverMetrics, serverValues } from "./metrics.js";

const RECORDED_FIELDS = ["backend", "device", "kernel", "computeThreads", "numaNode", "merge"] as const;

export function emptyResult(rankInfo?: RankInfo): Promise<ResultDocument> {
  return createResult({ tool: "bench-expert", packages: recordedVersions(), rankInfo });
}

/** The servers' part of a case's settings. Where workers differ, a setting lists each one's value, or null. */
export function recordedServerSettings(infos: WorkerInfos): Case["settings"] {
  const settings: Case["settings"] = {};
  const record = (name: string, valueByWorker: unknown[]): void => {
    const values = valueByWorker.map((value) => value ?? null);
    if (new Set(values).size > 1) settings[name] = values;
    else if (values[0] !== null) settings[name] = values[0];
  };
  for (const field of RECORDED_FIELDS) {
    const values = infos.map((info) => info?.[field]);
    record(field, values);
  }
  const seeds = infos.map((info) => info?.weights?.seed);
  record("weightsSeed", seeds);
  return settings;
}

/** What a server has served so far, as a result document with one case. */
export async function expertServerResult(server: ExpertServer): Promise<ResultDocument> {
  const { info, startedAt } = server;
  const { hiddenSize, intermediateSize, dtype, weightFormat, numExperts } = info;
  const durationS = Math.max(0, Date.now() - startedAt.getTime()) / 1000;
  const hasManyExperts = numExperts * info.moeLayers.length > 1;
  const shape = withoutUndefined({ hiddenSize, intermediateSize, dtype, weightFormat });
  const holding = { numExperts, layers: formatRanges(info.layers), experts: formatRanges(info.experts) };
  const { case: served } = buildCase({
    name: "server",
    source: "measured",
    params: hasManyExperts ? { ...shape, ...holding } : shape,
    settings: { mode: "server", ...recordedServerSettings([info]) },
    metrics: serverMetrics,
    measurements: [{ startedAt, durationS, complete: !server.failure, values: serverValues(server.stats()) }],
  });
  if (hasManyExperts) served.tables = { experts: server.loads().map((load) => ({ ...load })) };

  const document = await emptyResult();
  if (server.failure) document.error = stopReason(server.failure);
  return { ...document, startedAt: startedAt.toISOString(), cases: [served], warnings: [...info.warnings] };
}

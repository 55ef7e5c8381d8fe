import { buildCase, createResult, type ResultDocument, stopReason } from "@llmkit/results";
import { packageVersions } from "@llmkit/system";
import { manifestUrl } from "../assets.js";
import type { ServerInfo } from "../rpc/metadata.js";
import type { ExpertServer } from "../server/server.js";
import { serverMetrics, serverValues } from "./metrics.js";

export function emptyResult(): Promise<ResultDocument> {
  return createResult({ tool: "bench-expert", packages: packageVersions(manifestUrl) });
}

export function serverSettings(info: ServerInfo): Record<string, unknown> {
  const { backend, device, kernel, computeThreads, merge, weights } = info;
  return { backend, device, kernel, computeThreads, merge, ...(weights && { weightsSeed: weights.seed }) };
}

/** What a server has served so far, as a result document with one case. */
export async function expertServerResult(server: ExpertServer): Promise<ResultDocument> {
  const { info, startedAt } = server;
  const durationS = Math.max(0, Date.now() - startedAt.getTime()) / 1000;
  const built = buildCase({
    name: "server",
    source: "measured",
    params: { hiddenSize: info.hiddenSize, intermediateSize: info.intermediateSize, dtype: info.dtype },
    settings: { mode: "server", ...serverSettings(info) },
    metrics: serverMetrics,
    measurements: [{ startedAt, durationS, complete: !server.failure, values: serverValues(server.stats()) }],
  });
  const document = await emptyResult();
  if (server.failure) document.error = stopReason(server.failure);
  return {
    ...document,
    startedAt: startedAt.toISOString(),
    cases: [built.case],
    warnings: [...info.warnings],
  };
}

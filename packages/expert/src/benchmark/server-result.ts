import { formatRanges, packageVersions } from "@llmkit/core";
import type { RankInfo } from "@llmkit/ranks";
import { buildCase, createResult, type ResultDocument, stopReason } from "@llmkit/results";
import { manifestUrl } from "../assets.js";
import type { ExpertServer } from "../server/serve.js";
import type { Infos } from "./layer/setup.js";
import { serverMetrics, serverValues } from "./metrics.js";

export function emptyResult(rankInfo?: RankInfo): Promise<ResultDocument> {
  return createResult({ tool: "bench-expert", packages: packageVersions(manifestUrl), rankInfo });
}

/** Where workers differ, a setting lists each one's value. */
export function serverSettings(infos: Infos): Record<string, unknown> {
  const each = infos.map((info) => {
    const { backend, device, kernel, computeThreads, numaNode, merge, weights } = info ?? {};
    return Object.entries({
      backend,
      device,
      kernel,
      computeThreads,
      numaNode,
      merge,
      weightsSeed: weights?.seed,
    });
  });
  const settings = each[0].map(([name], at) => {
    const values = each.map((own) => own[at][1] ?? null);
    return [name, new Set(values).size > 1 ? values : values[0]];
  });
  return Object.fromEntries(settings.filter(([, value]) => value !== null));
}

/** What a server has served so far, as a result document with one case. */
export async function expertServerResult(server: ExpertServer): Promise<ResultDocument> {
  const { info, startedAt } = server;
  const durationS = Math.max(0, Date.now() - startedAt.getTime()) / 1000;
  const isLone = info.numExperts * info.moeLayers.length === 1;
  const holding = {
    numExperts: info.numExperts,
    layers: formatRanges(info.layers),
    experts: formatRanges(info.experts),
  };
  const built = buildCase({
    name: "server",
    source: "measured",
    params: {
      hiddenSize: info.hiddenSize,
      intermediateSize: info.intermediateSize,
      dtype: info.dtype,
      ...(isLone ? {} : holding),
    },
    settings: { mode: "server", ...serverSettings([info]) },
    metrics: serverMetrics,
    measurements: [{ startedAt, durationS, complete: !server.failure, values: serverValues(server.stats()) }],
  });
  const document = await emptyResult();
  if (server.failure) document.error = stopReason(server.failure);
  return {
    ...document,
    startedAt: startedAt.toISOString(),
    cases: [
      isLone
        ? built.case
        : { ...built.case, tables: { experts: server.loads().map((load) => ({ ...load })) } },
    ],
    warnings: [...info.warnings],
  };
}

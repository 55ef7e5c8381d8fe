// Settles what a layer benchmark runs: the model, the layers, and which worker serves each expert.
import { formatRanges } from "@llmkit/core";
import {
  checkBackendOptions,
  describeModel,
  type Holding,
  type Model,
  storedBytes,
} from "@llmkit/expert-compute";
import { availableMemory, cacheBytes } from "@llmkit/system";
import { instanceNumber } from "../../client/messages.js";
import { type Protocol, protocols } from "../../client/split.js";
import { checkChoice, checkInteger, integerOption, invalidOption } from "../../options.js";
import type { ServerInfo } from "../../rpc/metadata.js";
import { holdingOf } from "../../server/options.js";
import { layersToOutgrow, USUAL_CACHE_BYTES } from "../caches.js";
import { type ExpertBenchmarkOptions, isClientRun } from "../options.js";
import { openRouter, type Router } from "./routing.js";

/** What each worker says of itself. Undefined for one that is not llmkit's. */
export type Infos = readonly (ServerInfo | undefined)[];

export interface LayerSetup {
  model: Model;
  router: Router;
  protocol: Protocol;
}

export async function setUpLayer(options: ExpertBenchmarkOptions, infos: Infos): Promise<LayerSetup> {
  const protocol = checkChoice("protocol", options.protocol ?? "v2", protocols);
  if (protocol === "v2") instanceNumber(options.instanceId);
  const hasConfig = options.model !== undefined || options.weights !== undefined;
  const known = infos.find(Boolean);
  const [hiddenSize, intermediateSize] = (["hiddenSize", "intermediateSize"] as const).map((option) => {
    const values = [options[option]].flat();
    if (values.length > 1 && (hasConfig || known))
      throw invalidOption(
        option,
        `${option} is fixed by the ${hasConfig ? "model" : "server"}, so it cannot be swept`,
      );
    return values[0];
  });
  const given = { ...options, hiddenSize, intermediateSize, dtype: [options.dtype].flat()[0] };
  const model = known && !hasConfig ? await modelOf(known, given) : await describeModel(given);
  for (const info of infos) if (info && known) checkAgreement(info, known, model, options);
  return { model, protocol, router: await openRouter(model, integerOption(options, "seed"), options) };
}

async function modelOf(info: ServerInfo, given: Parameters<typeof describeModel>[0]): Promise<Model> {
  const names = ["hiddenSize", "intermediateSize", "dtype", "numExperts", "topK"] as const;
  const model = await describeModel({
    ...given,
    ...Object.fromEntries(names.map((name) => [name, given[name] ?? info[name]])),
  });
  return given.numLayers === undefined ? { ...model, moeLayers: info.moeLayers } : model;
}

function checkAgreement(
  info: ServerInfo,
  first: ServerInfo,
  model: Model,
  options: ExpertBenchmarkOptions,
): void {
  const identity = ({ hiddenSize, intermediateSize, numExperts, dtype, weights }: ServerInfo): string =>
    `${numExperts} experts of ${hiddenSize} x ${intermediateSize} ${dtype} from ${weights ? `seed ${weights.seed}` : "a checkpoint"}`;
  if (identity(info) !== identity(first))
    throw invalidOption(
      "workers",
      `the workers serve different models: ${identity(first)}, and ${identity(info)}`,
    );
  const differing = (["hiddenSize", "intermediateSize", "numExperts"] as const).find(
    (name) => info[name] !== model[name],
  );
  const config = options.model ? "model" : options.weights && "weights";
  const option = options.weights && info.weights ? "weights" : differing && (config || differing);
  if (option)
    throw invalidOption(option, `the server has another model than the one given: ${identity(info)}`);
}

/** The layers to cycle over, and the experts to serve in each. */
export function chooseHolding(
  { model, router }: LayerSetup,
  options: ExpertBenchmarkOptions,
  infos: Infos,
): Holding {
  const { layers, experts } = holdingOf(model, options);
  const recorded = layers.filter((layer) => router.layers?.includes(layer) ?? true);
  if (options.layers && recorded.length < layers.length)
    throw invalidOption("layers", `the recording has only the layers ${formatRanges(router.layers ?? [])}`);
  if (options.layers) return { layers, experts };

  const firstOf = (from: readonly number[], cache: number, expertBytes: number, served: number): number[] =>
    from.slice(0, layersToOutgrow(cache, (expertBytes * model.topK * served) / model.numExperts));
  const expertBytes = storedBytes(model, options.backend);
  if (!isClientRun(options)) {
    const cache = cacheBytes(checkBackendOptions(options).placement?.cpus) ?? USUAL_CACHE_BYTES;
    const fitting = Math.max(1, Math.floor(availableMemory() / 2 / (expertBytes * experts.length)));
    return { layers: firstOf(recorded, cache, expertBytes, experts.length).slice(0, fitting), experts };
  }
  const share = experts.length / Math.max(1, infos.length);
  const wanted = (infos.length > 0 ? infos : [undefined]).flatMap((info) => {
    const own = recorded.filter((layer) => info?.layers.includes(layer) ?? true);
    return firstOf(own, info?.cacheBytes ?? USUAL_CACHE_BYTES, info?.weightBytes ?? expertBytes, share);
  });
  if (wanted.length === 0)
    throw invalidOption("layers", `no worker holds any of the layers ${formatRanges(recorded)}`);
  return { layers: recorded.filter((layer) => wanted.includes(layer)), experts };
}

/** Consecutive runs of about equal length. */
export function shareOut(experts: readonly number[], parts: number): number[][] {
  const edge = (part: number): number => Math.ceil((experts.length * part) / parts);
  return Array.from({ length: parts }, (_, part) => experts.slice(edge(part), edge(part + 1)));
}

export function countOwnWorkers({ numWorkers = 1 }: ExpertBenchmarkOptions, { experts }: Holding): number {
  if (checkInteger("numWorkers", numWorkers) <= experts.length) return numWorkers;
  throw invalidOption(
    "numWorkers",
    `numWorkers must be at most the ${experts.length} experts, got ${numWorkers}`,
  );
}

/** Each expert's worker, or -1. One that several hold goes to whichever has fewest; other servers share the rest. */
export function ownersOf(
  layer: number,
  experts: readonly number[],
  numExperts: number,
  infos: Infos,
): Int32Array {
  const owners = new Int32Array(numExperts).fill(-1);
  const workers = infos.map((info, index) => ({
    index,
    count: 0,
    held: new Set(info?.layers.includes(layer) ? info.experts : []),
  }));
  const holders = experts.map((expert) => ({ expert, own: workers.filter(({ held }) => held.has(expert)) }));
  const unheld = holders.filter(({ own }) => own.length === 0).map(({ expert }) => expert);
  // Those with the least choice go first.
  for (const { expert, own } of holders
    .filter(({ own }) => own.length > 0)
    .sort((a, b) => a.own.length - b.own.length)) {
    const [owner] = own.sort((a, b) => a.count - b.count);
    owner.count++;
    owners[expert] = owner.index;
  }
  const others = workers.filter(({ index }) => !infos[index]);
  if (unheld.length > 0 && others.length === 0) {
    const problem = `no worker holds experts ${formatRanges(unheld)} of layer ${layer}`;
    throw invalidOption("experts", `${problem}; add their workers, or name the experts to measure`);
  }
  for (const [part, share] of shareOut(unheld, others.length).entries())
    for (const expert of share) owners[expert] = others[part].index;
  return owners;
}

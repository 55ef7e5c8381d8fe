// Chooses the layers that a benchmark cycles over. Unless the user names them, they are the fewest whose weights
// outgrow the caches, since a whole model's weights would come from memory. Where a checkpoint's layers differ in
// format, there is one of each.
import { formatRanges, groupBy } from "@llmkit/core";
import {
  asksForGpu,
  checkBackendOptions,
  ExpertError,
  expectedBackend,
  formatsInMix,
  type Holding,
  type MoeModel,
  storedBytes,
} from "@llmkit/expert-compute";
import { availableMemory, cacheBytes } from "@llmkit/system";
import type { WorkerInfos } from "../../rpc/metadata.js";
import { holdingOf } from "../../server/settings.js";
import { ASSUMED_CACHE_BYTES, layersToOutgrow } from "../caches.js";
import type { BenchmarkSettings } from "../settings.js";
import type { LayerSetup } from "./setup.js";

/** The weights of the layers that are chosen by default take at most this share of the free memory. */
const MAX_MEMORY_SHARE = 0.5;

/** The layers to cycle over, and the experts to serve in each. */
export function chooseHolding(
  { model, router }: LayerSetup,
  settings: BenchmarkSettings,
  infos: WorkerInfos,
): Holding {
  const { layers, experts } = holdingOf(model, settings);
  const routableLayers = layers.filter((layer) => router.layers?.includes(layer) ?? true);
  if (settings.layers) {
    if (routableLayers.length === layers.length) return { layers, experts };
    throw ExpertError.blameOption(
      "layers",
      `the recording has only the layers ${formatRanges(router.layers ?? [])}`,
    );
  }

  // A request reads at least top-k experts, and a worker gets its share of those.
  const minBytesRead = (expertBytes: number, expertsServed: number): number =>
    (expertBytes * model.topK * expertsServed) / model.numExperts;
  const expertBytes = storedBytes(model, expectedBackend(settings));

  if (!settings.isClient) {
    // A GPU's cache is not known before its backend opens, and is no larger than the assumed one.
    const cpuCache = asksForGpu(settings)
      ? undefined
      : cacheBytes(checkBackendOptions(settings).placement?.cpus);
    const needed = layersToOutgrow(
      cpuCache ?? ASSUMED_CACHE_BYTES,
      minBytesRead(expertBytes, experts.length),
    );
    const layerBytes = expertBytes * experts.length;
    const fitting = Math.max(1, Math.floor((availableMemory() * MAX_MEMORY_SHARE) / layerBytes));
    const chosen = enoughLayers(routableLayers, needed, model).slice(0, fitting);
    return { layers: routableLayers.filter((layer) => chosen.includes(layer)), experts };
  }

  // A dry run may have asked no server, and then plans for one that says nothing of itself.
  const workers = infos.length > 0 ? infos : [undefined];
  const expertsPerWorker = experts.length / workers.length;
  const chosen = workers.flatMap((info) => {
    const heldLayers = routableLayers.filter((layer) => info?.layers.includes(layer) ?? true);
    const bytesRead = minBytesRead(info?.weightBytes ?? expertBytes, expertsPerWorker);
    const hasUnknownMix = !model.layerFormats && formatsInMix(info?.weightFormat ?? "").length > 1;
    if (hasUnknownMix) return heldLayers;
    return enoughLayers(
      heldLayers,
      layersToOutgrow(info?.cacheBytes ?? ASSUMED_CACHE_BYTES, bytesRead),
      model,
    );
  });
  if (chosen.length === 0) {
    throw ExpertError.blameOption(
      "layers",
      `no worker holds any of the layers ${formatRanges(routableLayers)}`,
    );
  }
  return { layers: routableLayers.filter((layer) => chosen.includes(layer)), experts };
}

/** The first layer of each format, and then more layers up to `needed`. */
function enoughLayers(layers: number[], needed: number, model: MoeModel): number[] {
  const byFormat = groupBy(layers, (layer) => formatOfLayer(model, layer));
  const firstOfEach = byFormat.map(([first]) => first);
  return [...new Set([...firstOfEach, ...layers])].slice(0, Math.max(needed, firstOfEach.length));
}

/** A name that is the same for layers whose experts cost the same. */
export function formatOfLayer({ layerFormats }: MoeModel, layer: number): string {
  const format = layerFormats?.find((each) => each.layer === layer);
  return `${format?.weightFormat} ${format?.storedBytes}`;
}

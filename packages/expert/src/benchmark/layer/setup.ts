// Settles the model, the routing and the protocol of a layer benchmark.
import { describeModel, ExpertError, type ModelOptions, type MoeModel } from "@llmkit/expert-compute";
import { instanceNumber } from "../../client/messages.js";
import { DEFAULT_LAYER_PROTOCOL, type Protocol } from "../../option-table.js";
import type { ServerInfo, WorkerInfos } from "../../rpc/metadata.js";
import type { BenchmarkSettings } from "../settings.js";
import type { ModelVariant } from "../sweep.js";
import { openRouter, type Router } from "./routing.js";

export interface LayerSetup {
  model: MoeModel;
  router: Router;
  protocol: Protocol;
}

export async function setUpLayer(
  settings: BenchmarkSettings,
  infos: WorkerInfos,
  firstVariant: ModelVariant,
): Promise<LayerSetup> {
  const protocol = settings.protocol ?? DEFAULT_LAYER_PROTOCOL;
  // An id that v2 cannot send is refused now, and not at the first request.
  if (protocol === "v2") instanceNumber(settings.instanceId);

  const servers = infos.filter((info) => info !== undefined);
  const model = await findModel(settings, infos, firstVariant);
  for (const server of servers) {
    checkSameModel(servers[0], server);
    checkServesModel(server, model, settings);
  }
  return { model, protocol, router: await openRouter(model, settings.seed, settings) };
}

/** The model comes from a config or a checkpoint, or else from the server, or else from the options alone. */
export async function findModel(
  settings: BenchmarkSettings,
  infos: WorkerInfos,
  variant: ModelVariant,
): Promise<MoeModel> {
  const server = infos.find(Boolean);
  const hasConfig = settings.model !== undefined || settings.weights !== undefined;
  if (hasConfig) refuseSizeSweeps(settings, "model");
  else if (server) refuseSizeSweeps(settings, "server");

  const { hiddenSize, intermediateSize, dtype, weightFormat } = variant;
  const given: ModelOptions = { ...settings, hiddenSize, intermediateSize, dtype, weightFormat };
  if (hasConfig || !server) return describeModel(given);

  const model = await describeModel({
    ...given,
    hiddenSize: given.hiddenSize ?? server.hiddenSize,
    intermediateSize: given.intermediateSize ?? server.intermediateSize,
    dtype: given.dtype ?? server.dtype,
    weightFormat: undefined,
    numExperts: settings.numExperts ?? server.numExperts,
    topK: settings.topK ?? server.topK,
  });
  const { activation } = server;
  return {
    ...model,
    activation,
    moeLayers: settings.numLayers === undefined ? server.moeLayers : model.moeLayers,
  };
}

function refuseSizeSweeps(settings: BenchmarkSettings, fixedBy: string): void {
  for (const option of ["hiddenSize", "intermediateSize"] as const) {
    const values = settings[option] ?? [];
    if (values.length > 1) {
      throw ExpertError.invalidOption(option, `is fixed by the ${fixedBy}, so it cannot be swept`);
    }
  }
}

function describeServedModel(server: ServerInfo): string {
  const { hiddenSize, intermediateSize, numExperts, dtype, weightFormat = dtype, weights } = server;
  // Workers with different shards of a checkpoint may each see other formats in it.
  const source = weights ? `${weightFormat} from seed ${weights.seed}` : `${dtype} from a checkpoint`;
  return `${numExperts} experts of ${hiddenSize} x ${intermediateSize} ${source}`;
}

function checkSameModel(first: ServerInfo, other: ServerInfo): void {
  const firstModel = describeServedModel(first);
  const otherModel = describeServedModel(other);
  if (firstModel !== otherModel) {
    throw ExpertError.blameOption(
      "workers",
      `the workers serve different models: ${firstModel}, and ${otherModel}`,
    );
  }
}

function checkServesModel(server: ServerInfo, model: MoeModel, settings: BenchmarkSettings): void {
  const mismatch = (option: string): ExpertError =>
    ExpertError.blameOption(
      option,
      `the server has another model than the one given: ${describeServedModel(server)}`,
    );
  const isSeeded = server.weights !== undefined;
  if (settings.weights && isSeeded) throw mismatch("weights");

  const sizes = ["hiddenSize", "intermediateSize", "numExperts"] as const;
  const differingSize = sizes.find((size) => server[size] !== model[size]);
  if (!differingSize) return;
  // The error blames the option that the size came from.
  if (settings.model) throw mismatch("model");
  if (settings.weights) throw mismatch("weights");
  throw mismatch(differingSize);
}

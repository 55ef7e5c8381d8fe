import type { Engine, GetText } from "../engine.js";
import { readMetricsPage } from "../metrics.js";
import { firstCount, firstText, nonEmptyText, objectOrEmpty, objectsIn, parseObject } from "../replies.js";
import type { ServerSettings } from "../settings.js";
import { dynamoMetrics } from "./dynamo-metrics.js";

const API_PATH = "/openapi.json";

/** The frontend of NVIDIA's Dynamo. It stands before workers of other engines, and hides which they are. */
export const dynamo: Engine<"dynamo"> = {
  name: "dynamo",
  // NVIDIA's NIM servers name the same owner.
  signature: { mayList: ({ owned_by }) => owned_by === "nvidia", path: API_PATH, pattern: /NVIDIA Dynamo/ },
  ownRoute: "completions",
  infoPaths: [API_PATH],
  trimInfo: ({ info }) => ({ info }),
  describe: ({ info }, model) => ({
    version: nonEmptyText(objectOrEmpty(info).version),
    contextLength: firstCount(model.context_window),
  }),
  async readLimits(get) {
    const { kvTokens, maxRunning } = await readSettings(get);
    return { maxKvTokens: kvTokens, maxRunning };
  },
  readSettings,
  metrics: dynamoMetrics,
};

/** The frontend states the limits of one worker. With several models, it does not say which workers serve which. */
async function readSettings(get: GetText): Promise<ServerSettings> {
  const page = readMetricsPage(await firstText(get, ["/metrics"]));
  if (page.total("dynamo_frontend_model_ready") !== 1) return {};
  const { instances } = parseObject(await firstText(get, ["/health"]));
  const workers = objectsIn(instances).filter(
    ({ component, endpoint }) => endpoint === "generate" && component !== "prefill",
  ).length;
  const limit = (name: string): number => page.max(`dynamo_frontend_model_${name}`) ?? 0;
  return {
    dataParallelSize: firstCount(workers),
    kvTokens: firstCount(workers * limit("total_kv_blocks") * limit("kv_cache_block_size")),
    maxRunning: firstCount(workers * limit("max_num_seqs")),
    prefillTokens: firstCount(limit("max_num_batched_tokens")),
  };
}

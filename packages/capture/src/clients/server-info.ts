// Records the model and the settings that the server reports. Unlike the log, it works on a running server too.
import type { ServerSettings } from "@llmkit/engines";
import { z } from "zod";
import type { Fact, FileKind } from "./kind.js";
import { nonNegative, parseJson, readOutput } from "./parse.js";

const COUNTS = ["context_length", "max_running_requests", "parameters"] as const;
/** The facts that come from the server's settings. Recordings of the first release have none of them. */
const SETTINGS = {
  revision: "revision",
  dtype: "dtype",
  quantization: "quantization",
  kv_dtype: "kvDtype",
  tensor_parallel_size: "tensorParallelSize",
  pipeline_parallel_size: "pipelineParallelSize",
  data_parallel_size: "dataParallelSize",
  expert_parallel_size: "expertParallelSize",
  kv_tokens: "kvTokens",
  prefill_tokens: "prefillTokens",
  prefix_cache: "prefixCache",
  speculation: "speculation",
} satisfies Record<string, keyof ServerSettings>;
/** An engine sizes its pool from the memory that is free as it starts, which differs a little from start to start. */
const KV_TOKENS_TOLERANCE = "2%";
/** The folders of a model that is named by its path. */
const MODEL_FOLDER = /^[~./].*\/(?=.)/;

const infoSchema = z.object({
  model: z.string().nullable(),
  context_length: nonNegative.nullable(),
  max_running_requests: nonNegative.nullable(),
  parameters: nonNegative.nullable(),
  settings: z.record(z.string(), z.union([z.string(), z.number(), z.boolean()])).optional(),
});

export const serverInfo: FileKind = {
  async run(session) {
    const { client, target } = session.setup;
    const { engine, version, models, parameters } = client.server;
    const settings = await client.readSettings();
    const info = {
      engine: engine ?? null,
      version: version ?? null,
      model:
        models.find((name) => [target.model, `${target.model}:latest`].includes(name)) ?? models[0] ?? null,
      context_length: settings.contextLength ?? null,
      max_running_requests: settings.maxRunning ?? null,
      parameters: parameters ?? null,
      settings: Object.fromEntries(Object.entries(SETTINGS).map(([fact, name]) => [fact, settings[name]])),
    };
    session.printJson(info, 2);
  },

  async read(path) {
    const info = parseJson(await readOutput(path), infoSchema, "the file");
    const facts = new Map<string, Fact>();
    // A model is the same one wherever it is stored.
    if (info.model !== null) facts.set("model", { value: info.model.replace(MODEL_FOLDER, "") });
    for (const name of COUNTS) {
      const value = info[name];
      if (value !== null) facts.set(name, { value, mayBeNew: true });
    }
    for (const [name, value] of Object.entries(info.settings ?? {})) {
      facts.set(name, {
        value,
        mayBeNew: true,
        tolerance: name === "kv_tokens" ? KV_TOKENS_TOLERANCE : undefined,
      });
    }
    return { facts };
  },

  names: () => ({ facts: ["model", ...COUNTS, ...Object.keys(SETTINGS)], timings: [] }),
};

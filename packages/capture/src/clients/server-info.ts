// Records the model and the limits that the server reports. Unlike the log, it works on a running server too.
import { z } from "zod";
import type { Fact, FileKind } from "./kind.js";
import { nonNegative, parseJson, readOutput } from "./parse.js";

const COUNTS = ["context_length", "max_running_requests", "parameters"] as const;
/** The folders of a model that is named by its path. */
const MODEL_FOLDER = /^[~./].*\/(?=.)/;

const infoSchema = z.object({
  model: z.string().nullable(),
  context_length: nonNegative.nullable(),
  max_running_requests: nonNegative.nullable(),
  parameters: nonNegative.nullable(),
});

export const serverInfo: FileKind = {
  async run(session) {
    const { client, target } = session.setup;
    const { engine, version, models, contextLength, maxRunning, parameters } = client.server;
    const model = target.model && models.includes(target.model) ? target.model : models[0];
    const info = {
      engine: engine ?? null,
      version: version ?? null,
      model: model ?? null,
      context_length: contextLength ?? null,
      max_running_requests: maxRunning ?? null,
      parameters: parameters ?? null,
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
      if (value !== null) facts.set(name, { value });
    }
    return { facts };
  },

  names: () => ({ facts: ["model", ...COUNTS], timings: [] }),
};

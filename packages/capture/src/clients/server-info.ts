import { z } from "zod";
import type { Kind } from "./kind.js";
import { count, parseJson, readOutput } from "./parse.js";

const limits = ["context_length", "max_running_requests", "parameters"] as const;
const info = z.object({
  model: z.string().nullable(),
  context_length: count.nullable(),
  max_running_requests: count.nullable(),
  parameters: count.nullable(),
});

/** The model and the limits that the server reports, which need no log. */
export const serverInfo: Kind = {
  async run(session) {
    const { client, target } = session.setup;
    const { engine, version, models, contextLength, maxRunning, parameters } = client.server;
    session.printJson(
      {
        engine: engine ?? null,
        version: version ?? null,
        model: (target.model && models.includes(target.model) ? target.model : models[0]) ?? null,
        context_length: contextLength ?? null,
        max_running_requests: maxRunning ?? null,
        parameters: parameters ?? null,
      },
      2,
    );
  },

  async read(path) {
    const { model, ...counts } = parseJson(await readOutput(path), info, "the file");
    // Where a model is stored is no part of it.
    const name = model?.replace(/^[~./].*\/(?=.)/, "");
    const reported = Object.entries({ model: name, ...counts }).filter(
      ([, value]) => value !== null && value !== undefined,
    );
    return { facts: reported.map(([key, value]) => [key, { value: value as string | number }]) };
  },

  names: () => ({ facts: ["model", ...limits], timings: [] }),
};

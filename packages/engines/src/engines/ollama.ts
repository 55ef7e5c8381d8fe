import { defineEngine, type GetText, type JsonObject } from "../engine.js";
import { firstCount, firstText, nonEmptyText, objectOrEmpty, objectsIn, parseObject } from "../replies.js";

const VERSION_PATH = "/api/version";
/** Ollama shows this much of a model's digest in `ollama list`. */
const DIGEST_LENGTH = 12;

/** It has no /metrics, and reports no cached tokens. It is set up by variables, and loads a model at its first request. */
export const ollama = defineEngine({
  name: "ollama",
  // It names a model's publisher as the owner. Every model's name has a tag.
  signature: { mayList: ({ id }) => String(id).includes(":"), path: VERSION_PATH, pattern: /^\{"version":/ },
  defaultPort: 11_434,
  ownRoute: "completions",
  backends: { ollama: "completions" },
  infoPaths: [VERSION_PATH],
  describe: (info) => ({ version: nonEmptyText(info.version) }),
  async readSettings(get, model) {
    const stored = await findModel(get, "/api/tags", model);
    const loaded = await findModel(get, "/api/ps", model);
    return {
      revision: nonEmptyText(stored.digest)?.slice(0, DIGEST_LENGTH),
      quantization: nonEmptyText(objectOrEmpty(stored.details).quantization_level),
      contextLength: firstCount(loaded.context_length),
    };
  },
  limitSettings: { running: "OLLAMA_NUM_PARALLEL" },
  tuning: {
    flags: [{ spellings: ["OLLAMA_NUM_PARALLEL"], raises: "running", offers: () => [1, 2, 4, 8] }],
    alwaysStopsAtEos: true,
  },

  launch: {
    program: ["ollama", "serve"],
    modelFlags: [],
    addressVariable: "OLLAMA_HOST",
    healthPath: VERSION_PATH,
    limitFlags: {},
    exampleModel: "qwen3:8b",
    // Such a name has a tag. It has a folder only if it names a publisher.
    ownModelName: /^[\w./-]+:[\w.-]+$/,
  },

  installation: {
    usedBy: "capture-experiments and tune-serving",
    install: "install Ollama, as with `micromamba install -c conda-forge ollama`, and put it on the PATH",
    repair: "install Ollama again",
    check: { kind: "binary", versionArgs: ["--version"], versionLine: /version is (.+)/ },
    // Ollama asks a server for its version, wherever that is. Port 0 has none, so the program gives its own.
    offlineEnv: { OLLAMA_HOST: "127.0.0.1:0" },
  },

  log: {
    lines: {
      "host-oom": [/model requires more system memory/],
      "bad-flag": [/^Error: (unknown (shorthand )?flag|accepts \d+ arg)/],
      ready: [/msg="Listening on /],
    },
    settingsEchoes: [/msg="server config"/],
    errorMarks: [/ level=ERROR /],
  },
});

/** A name without a tag stands for the tag `latest`. */
async function findModel(get: GetText, path: string, model: string): Promise<JsonObject> {
  const { models } = parseObject(await firstText(get, [path]));
  return objectsIn(models).find(({ name }) => name === model || name === `${model}:latest`) ?? {};
}

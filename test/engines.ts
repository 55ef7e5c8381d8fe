// Starts the real engines of `pnpm peers` on loopback. The launcher ends all their processes, even if a test is killed.
import { execFile } from "node:child_process";
import { writeFile } from "node:fs/promises";
import { join } from "node:path";
import { setTimeout } from "node:timers/promises";
import { fileURLToPath } from "node:url";
import { promisify } from "node:util";
import { launchServer, type Server } from "../packages/launcher/dist/index.js";
import { llamaServer, ollama, tinyFolder, tinyModel } from "./peers.js";

/** Holds a script for each engine, under the name of its program. Put it on the PATH to have them "installed". */
export const enginesFolder: string = fileURLToPath(new URL("engines", import.meta.url));

const POLL_MS = 200;

/** Serves the tiny model as `tiny`. `args` come last, so they replace the defaults. */
export function startSglang(args: string[] = [], logFile?: string): Promise<Server> {
  const limits = ["--context-length", "2048", "--max-total-tokens", "16384"];
  return launchServer({
    engine: "sglang",
    command: [`${enginesFolder}/sglang`, "serve"],
    model: tinyFolder,
    args: ["--served-model-name", "tiny", "--enable-metrics", ...limits, ...args],
    logFile,
  });
}

/** As `startSglang`. Only `pnpm peers vllm` installs it. */
export function startVllm(args: string[] = [], logFile?: string): Promise<Server> {
  const limits = ["--max-model-len", "2048", "--kv-cache-memory-bytes", "64M"];
  return launchServer({
    engine: "vllm",
    command: [`${enginesFolder}/vllm`, "serve"],
    model: tinyFolder,
    args: ["--served-model-name", "tiny", ...limits, ...args],
    logFile,
  });
}

export function startLlamaServer(args: string[] = [], logFile?: string): Promise<Server> {
  return launchServer({
    engine: "llama-server",
    command: [llamaServer],
    model: tinyModel,
    args: ["--parallel", "4", "--ctx-size", "8192", "--threads", "1", "--metrics", ...args],
    logFile,
  });
}

/** Serves the tiny GGUF as `tiny:latest`, two requests at a time. Ollama keeps its key and its models under `home`. */
export async function startOllama(home: string): Promise<Server> {
  const env = { HOME: home, OLLAMA_NO_CLOUD: "1", OLLAMA_NUM_PARALLEL: "2", OLLAMA_CONTEXT_LENGTH: "1024" };
  const server = await launchServer({ engine: "ollama", command: [ollama, "serve"], env });
  const modelfile = join(home, "Modelfile");
  // Several threads spin while they wait for each other. Beside other tests, that stalls replies for many seconds.
  await writeFile(modelfile, `FROM ${tinyModel}\nPARAMETER num_thread 1\n`);
  const clientEnv = { ...env, OLLAMA_HOST: server.baseUrl };
  await promisify(execFile)(ollama, ["create", "tiny", "--file", modelfile], { env: clientEnv });
  return server;
}

/** `args` are the mocker's. */
export async function startDynamo(args: string[] = [], logFile?: string): Promise<Server> {
  const model = ["--model-path", tinyFolder, "--model-name", "tiny"];
  const server = await launchServer({
    command: [`${enginesFolder}/dynamo`, "--port", "{port}", ...model, ...args],
    logFile,
  });
  // The frontend is healthy before its worker has joined.
  while (!(await listsModel(server))) await setTimeout(POLL_MS, undefined, { signal: server.signal });
  return server;
}

async function listsModel({ baseUrl }: Server): Promise<boolean> {
  const reply = await fetch(`${baseUrl}/v1/models`);
  const { data } = (await reply.json()) as { data: unknown[] };
  return data.length > 0;
}

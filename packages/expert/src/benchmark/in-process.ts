// Experts that the benchmark calls directly, as an engine with its own CPU kernels does. No port is opened.
import { ExpertError, type ExpertJob, type Holding, type MoeModel } from "@llmkit/expert-compute";
import type { CallOptions, ExpertClient, ForwardResult } from "../client/client.js";
import { Batcher, sizeOf } from "../server/batcher.js";
import { loadModel } from "../server/load-model.js";
import { serverSettingsOf } from "../server/settings.js";
import type { BenchmarkSettings } from "./settings.js";
import { ownServerOptions, type Workers } from "./workers.js";

const NEVER_ABORTS = new AbortController().signal;

export async function startInProcess(
  model: MoeModel,
  holding: Holding,
  settings: BenchmarkSettings,
): Promise<Workers> {
  const onLoad = (done: number, total: number): void => {
    if (total > 1) settings.onProgress?.({ phase: "loading", done, total });
  };
  const serverSettings = serverSettingsOf({ ...ownServerOptions(model, holding, settings), onLoad });
  const { backend, held, info } = await loadModel(model, serverSettings);
  const batcher = new Batcher(backend, info.merge);

  async function run(job: ExpertJob, { signal = NEVER_ABORTS }: CallOptions): Promise<ForwardResult> {
    const began = performance.now();
    const { output, ...pass } = await batcher
      .submit(job, sizeOf(job, info.hiddenSize), signal)
      .catch((cause) => {
        // A failed request is counted and the run goes on, but a broken backend would fail them all.
        throw cause instanceof ExpertError
          ? new ExpertError("server-unreachable", cause.message, { cause })
          : cause;
      });
    const latencyMs = performance.now() - began;
    const timing = { ...pass, serializationMs: 0, queueMs: Math.max(0, latencyMs - pass.computeMs) };
    return { output, latencyMs, serializationMs: 0, retries: 0, timing, server: info };
  }

  const client: ExpertClient = {
    address: "this process",
    forward: (input, call = {}) => run(held.oneExpert(call.layer ?? 0, call.idx ?? 0, input), call),
    forwardEach: (input, routing, call = {}) => run(held.routed(call.layer ?? 0, input, routing), call),
    execute: (input, routing, call = {}) => run(held.routed(call.layer ?? 0, input, routing), call),
    describe: async () => info,
    close: () => undefined,
  };
  return { clients: [client], ownServers: [{ info }], isSecure: false, warnings: [], close: backend.close };
}

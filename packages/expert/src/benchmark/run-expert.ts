// A case of one expert: every token goes through that expert, in protocol v0.
import { ExpertError } from "@llmkit/expert-compute";
import type { Warning } from "@llmkit/results";
import type { ServerInfo } from "../rpc/metadata.js";
import { cachedShare, cacheWarnings } from "./caches.js";
import type { Expected } from "./checker.js";
import type { Send } from "./closed-loop.js";
import type { Expectations } from "./expectations.js";
import { type CaseRunner, measureCase } from "./measure-case.js";
import type { BenchmarkSettings } from "./settings.js";
import { warmUp } from "./warm-up.js";
import type { Workers } from "./workers.js";
import { type Batch, distinctTokens, makeBatches } from "./workload.js";

/** Makes the function that runs each case of one shape. */
export function expertCaseRunner(
  settings: BenchmarkSettings,
  workers: Workers,
  expectations: Expectations,
): CaseRunner {
  const { seed, signal, onProgress } = settings;

  const send: Send<Batch> = async ({ input }, callOptions) => {
    const { server, ...result } = await workers.clients[0].forward(input, callOptions);
    const call = {
      worker: 0,
      slots: input.shape[0],
      // The reply is as large as the request.
      wireBytes: 2 * input.data.length,
      timing: result.timing,
      server,
      endedMs: result.latencyMs,
    };
    return { ...result, calls: [call] };
  };

  return async (planned) => {
    const { name, batchSize, hiddenSize, dtype } = planned;
    const tokens = distinctTokens(seed, hiddenSize, dtype);
    const batches = makeBatches(seed, tokens, batchSize);

    async function expectedOf(server: ServerInfo | undefined): Promise<Expected | undefined> {
      if (server && server.hiddenSize !== hiddenSize) {
        const problem = `must be the server's, ${server.hiddenSize}, got ${hiddenSize}`;
        throw ExpertError.invalidOption("hiddenSize", problem);
      }
      if (!settings.verify) return undefined;
      const onCompute = () => onProgress?.({ phase: "reference", case: name, done: 0, total: 1 });
      return expectations.for(server, tokens, onCompute, signal);
    }

    // The reference is slow, and would let the server go cold. So it is computed as soon as the server is known:
    // before the warm-up for a server in this process, and after the first warm-up request for any other.
    onProgress?.({ phase: "warm-up", case: name });
    await expectedOf(workers.ownServers[0]?.info);
    const sendWarmUp = (index: number) => send(batches[index % batches.length], { warmup: true, signal });
    const server = await warmUp(sendWarmUp, settings, expectedOf);

    const givenIntermediateSize =
      settings.intermediateSize === undefined ? undefined : planned.intermediateSize;
    return measureCase(planned, settings, {
      workers,
      infos: [server],
      batches,
      send,
      expected: await expectedOf(server),
      intermediateSize: server?.intermediateSize ?? givenIntermediateSize,
      warnings: server ? serverWarnings(server, givenIntermediateSize) : [],
    });
  };
}

function serverWarnings(server: ServerInfo, givenIntermediateSize: number | undefined): Warning[] {
  const { intermediateSize, weightBytes, cacheBytes } = server;
  const warnings: Warning[] = [];
  if (givenIntermediateSize !== undefined && givenIntermediateSize !== intermediateSize) {
    const message = `the server's intermediate size is ${intermediateSize}, not ${givenIntermediateSize}; the result records the server's`;
    warnings.push({ code: "server-differs", severity: "note", message });
  }
  if (cacheBytes) {
    const share = cachedShare([0], weightBytes, cacheBytes);
    warnings.push(...cacheWarnings(share, cacheBytes, "measure a layer of many experts"));
  }
  return warnings;
}

import type { Warning } from "@llmkit/results";
import { integerOption, invalidOption } from "../options.js";
import type { ServerInfo } from "../rpc/metadata.js";
import { cachedShare, cacheWarnings } from "./caches.js";
import type { Send } from "./closed-loop.js";
import type { Expectations } from "./expectations.js";
import { type CaseOutcome, measureCase } from "./measure-case.js";
import type { ExpertBenchmarkOptions } from "./options.js";
import type { PlannedCase } from "./plan.js";
import { warmUp } from "./warm-up.js";
import type { Workers } from "./workers.js";
import { type Batch, distinctTokens, makeBatches } from "./workload.js";

/** What the cases of one shape share. */
export interface ExpertBench {
  options: ExpertBenchmarkOptions;
  workers: Workers;
  expectations: Expectations;
}

/** Every token goes through the one expert, in protocol v0. */
export async function runExpertCase(
  planned: PlannedCase,
  { options, workers, expectations }: ExpertBench,
): Promise<CaseOutcome> {
  const { name, batchSize, hiddenSize, dtype } = planned;
  const { signal, onProgress, verify = true } = options;
  const seed = integerOption(options, "seed");
  const tokens = distinctTokens(seed, hiddenSize, dtype);
  const batches = makeBatches(seed, tokens, batchSize);
  const send: Send<Batch> = async ({ input }, call) => {
    const { server, ...result } = await workers.clients[0].forward(input, call);
    const { timing, latencyMs: endedMs } = result;
    return {
      ...result,
      calls: [{ worker: 0, slots: batchSize, wireBytes: 2 * input.data.length, timing, server, endedMs }],
    };
  };
  const expect = async (server?: ServerInfo) => {
    if (server && server.hiddenSize !== hiddenSize)
      throw invalidOption(
        "hiddenSize",
        `hiddenSize must be the server's, ${server.hiddenSize}, got ${hiddenSize}`,
      );
    const onCompute = () => onProgress?.({ phase: "reference", case: name, done: 0, total: 1 });
    return verify ? expectations.for(server, tokens, onCompute, signal) : undefined;
  };

  // The first warm-up request finds out what the server is. The rest follow the slow reference, to leave all warm.
  onProgress?.({ phase: "warm-up", case: name });
  await expect(workers.own[0]?.info);
  const sendWarmUp = (sent: number) => send(batches[sent % batches.length], { warmup: true, signal });
  const server = await warmUp(sendWarmUp, integerOption(options, "warmup"), expect);

  const asked = options.intermediateSize === undefined ? undefined : planned.intermediateSize;
  return measureCase(planned, options, {
    ...{ workers, infos: [server], batches, send, expected: await expect(server) },
    intermediateSize: server?.intermediateSize ?? asked,
    warnings: server ? serverWarnings(server, asked) : [],
  });
}

function serverWarnings(
  { intermediateSize, weightBytes, cacheBytes }: ServerInfo,
  asked = intermediateSize,
): Warning[] {
  const message = `the server's intermediate size is ${intermediateSize}, not ${asked}; the result records the server's`;
  return [
    ...(asked === intermediateSize ? [] : [{ code: "server-differs", message }]),
    ...(cacheBytes
      ? cacheWarnings(
          cachedShare([0], weightBytes, cacheBytes),
          cacheBytes,
          "measure a layer of many experts",
        )
      : []),
  ];
}

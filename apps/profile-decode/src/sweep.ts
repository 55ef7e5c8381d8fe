import {
  type CommandContext,
  exitCodes,
  formatNumber,
  formatTable,
  openSink,
  pathOrName,
} from "@llmkit/cli-kit";
import {
  type ProfileOptions,
  type ProfilePlan,
  type ProfileResult,
  planProfile,
  profilePaths,
  runProfile,
} from "@llmkit/profiler";
import { flagNames, type SweepFlags, workDirOf } from "./flags.js";

export async function sweep(args: SweepFlags, { terminal, signal }: CommandContext): Promise<number> {
  const workDir = workDirOf(args);
  const options = { ...optionsOf(args), workDir, signal };
  const sink = await openSink({ ...args, inputs: profilePaths(workDir) }, terminal, {
    flagNames,
    showCase: () => [],
    showEnd: (result) => resultLines(result as ProfileResult),
  });
  if (args["dry-run"]) {
    const plan = await planProfile(options);
    for (const warning of plan.warnings) sink.warn(warning);
    if (args.json) terminal.writeJson({ plan });
    else terminal.print(planLines(plan));
    return exitCodes.done;
  }
  const onProgress: ProfileOptions["onProgress"] = ({ done, total }) => {
    if (done === 1) terminal.progress("points", 0, total);
    terminal.progress("points", done, total);
  };
  const result = await runProfile({
    ...options,
    onProgress: args.method === "roofline" ? undefined : onProgress,
  });
  const exitCode = await sink.finish(result);
  const isDoubtful = args.strict && result.profile.doubts.length > 0;
  return exitCode === exitCodes.done && isDoubtful ? exitCodes.cannotTell : exitCode;
}

function optionsOf(args: SweepFlags): ProfileOptions {
  const {
    method = "server",
    sweep,
    model,
    osl,
    tokenizer,
    simulate,
    seed,
    repeat,
    gpu,
    system,
    python,
    fresh,
  } = args;
  return {
    ...{ method, sweep, osl, tokenizer, simulate, seed, repeat, gpu, system, python, fresh },
    // A served name may also be a path here, and must stay as it is.
    model: model && method !== "server" ? pathOrName.parse(model) : model,
    numGpus: args["num-gpus"],
    attentionDpSize: args["attention-dp-size"],
    maxKvTokens: args["max-kv-tokens"],
    maxContextLength: args["max-context-length"],
    maxRunningRequests: args["max-running-requests"],
    interpolationGranularity: args["interpolation-granularity"],
    prefillGranularity: args["prefill-granularity"],
    targetError: args["target-error"],
    maxPoints: args["max-points"],
    baseUrl: args["base-url"],
    apiKey: args["api-key"],
    inheritedApiKey: process.env.OPENAI_API_KEY,
    backend: args.backend as ProfileOptions["backend"],
    timeoutMs: args.timeout,
    gpuMemoryBytes: args["gpu-memory"],
    gpuBandwidth: args["gpu-bandwidth"],
    gpuTflops: args["gpu-tflops"],
    weightDtype: args["weight-dtype"],
    kvDtype: args["kv-dtype"],
    backendVersion: args["backend-version"],
    tensorParallelSize: args["tensor-parallel-size"],
    pipelineParallelSize: args["pipeline-parallel-size"],
    moeTpSize: args["moe-tp-size"],
    moeEpSize: args["moe-ep-size"],
  };
}

function planLines({ points, expectedS, maxKvTokens, maxContextLength, source }: ProfilePlan): string[] {
  const rows = points.map(({ kind, isl, osl, concurrency, saved, expectedS }) => [
    ...[kind, isl, osl, concurrency, concurrency * (isl + osl)].map(String),
    saved ? "saved" : expectedS.toFixed(1),
  ]);
  const capacity = Number.isFinite(maxKvTokens) ? `a KV capacity of ${maxKvTokens} tokens and ` : "";
  const basis = source === "measured" ? ", at 30 ms a token and a prefill of 10,000 tokens/s" : "";
  const time = expectedS < 120 ? `${Math.ceil(expectedS)} s` : `${Math.round(expectedS / 60)} min`;
  return [
    ...formatTable(["sweep", "isl", "osl", "concurrency", "KV tokens", "seconds"], rows),
    `${points.length} points, for ${capacity}a context of ${maxContextLength}. About ${time}${basis}.`,
  ];
}

function resultLines({ cases, profile }: ProfileResult): string[] {
  const tables = Object.entries({ prefill: "ttft_ms", decode: "itl_ms" }).flatMap(([kind, latency]) => {
    const own = cases.filter(({ params }) => params.sweep === kind);
    const rows = own.map(({ source, params: { isl, osl, concurrency }, metrics, complete }) => [
      ...[source, isl, osl, concurrency].map(String),
      ...(complete
        ? [formatNumber(metrics[latency].value, 2), formatNumber(metrics.tokens_per_s_per_gpu.value, 0)]
        : ["failed", "-"]),
    ]);
    const header = [
      kind,
      "isl",
      "osl",
      "concurrency",
      kind === "decode" ? "ITL (ms)" : "TTFT (ms)",
      "tokens/s per GPU",
    ];
    return rows.length > 0 ? [...formatTable(header, rows), ""] : [];
  });
  const { resumed, leaveOneOutError, files } = profile;
  return [
    ...tables,
    ...limitLines(profile),
    ...(resumed > 0
      ? [`${resumed} of ${cases.length} points are from an unfinished run; --fresh measures them again`]
      : []),
    ...(leaveOneOutError === undefined ? [] : [`Leave-one-out error: ${leaveOneOutError.toFixed(1)}%`]),
    ...files.map((file) => `wrote ${file}`),
  ];
}

function limitLines(profile: ProfileResult["profile"]): string[] {
  const { maxKvTokens, kvLimits: [kvLimit] = [], maxRunningRequests, foundRunningLimit } = profile;
  const lines: string[] = [];
  if (maxKvTokens) lines.push(`KV capacity: ${maxKvTokens} tokens`);
  if (kvLimit)
    lines.push(
      `The KV pool was full at ${kvLimit.kvTokens} tokens, with requests of ${kvLimit.requestTokens}`,
    );
  if (maxRunningRequests) {
    const basis = foundRunningLimit ? "found from the token times" : "as stated";
    lines.push(`Running limit: ${maxRunningRequests} at once, ${basis}`);
  }
  return lines;
}

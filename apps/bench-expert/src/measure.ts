import { exitCodes, openSink, type RankContext, type Terminal } from "@llmkit/cli-kit";
import {
  type BenchmarkProgress,
  type ExpertBenchmarkOptions,
  planExpertBenchmark,
  runExpertBenchmark,
} from "@llmkit/expert";
import { commonOptions, type Flags, flagNames } from "./flags.js";
import { caseLines, planLines, sweepLines } from "./summary.js";

/** `--mode both` and `--mode client`. */
export async function measure(
  args: Flags,
  { terminal, signal, ranks, onError }: RankContext,
): Promise<number> {
  const { protocol, routing, skew, workers, verify, tls, insecure } = args;
  const options: ExpertBenchmarkOptions = {
    ...commonOptions(args),
    mode: args.mode === "server" ? undefined : args.mode,
    batchSize: args["batch-size"],
    hiddenSize: args["hidden-size"],
    intermediateSize: args["intermediate-size"],
    dtype: args.dtype,
    numThreads: args["num-threads"],
    numRequests: args["num-requests"],
    warmup: args.warmup,
    repeat: args.repeat,
    timeoutMs: args.timeout,
    ...{ protocol, routing, skew, workers, verify, tls, insecure, signal, ranks },
    numWorkers: args["num-workers"],
    modelName: args["model-name"],
    tlsCa: args["tls-ca"],
  };
  const sink = await openSink({ ...args, onError }, terminal, {
    flagNames,
    showCase: (document, index) => caseLines(document.cases[index]),
    showEnd: (document) => sweepLines(document.cases),
  });
  if (args["dry-run"]) {
    const plan = await planExpertBenchmark(options);
    if (args.json) terminal.writeJson({ plan });
    else terminal.print(planLines(plan));
    return exitCodes.done;
  }
  const onProgress = (progress: BenchmarkProgress): void => showProgress(progress, terminal);
  return sink.finish(await runExpertBenchmark({ ...options, onProgress, onCase: sink.update }));
}

function showProgress(progress: BenchmarkProgress, terminal: Terminal): void {
  if (progress.phase === "starting-server") terminal.note(`Starting server on port ${progress.port}...`);
  else if (progress.phase === "server-started") terminal.note(`Server started on port ${progress.port}`);
  else if (progress.phase === "warm-up") terminal.note("Warming up...");
  else if (progress.phase === "reference") {
    if (progress.done === 0) terminal.note("Computing the reference answers...");
    if (progress.total > 1) terminal.progress("experts", progress.done, progress.total);
  } else if (progress.phase === "loading")
    terminal.progress("loading experts", progress.done, progress.total);
  else if (progress.phase === "measuring") {
    if (progress.done === 0) terminal.note(`Running ${progress.total} requests, ${progress.case}...`);
    terminal.progress(progress.case, progress.done, progress.total);
  }
}

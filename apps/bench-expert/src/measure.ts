import { type CommandContext, exitCodes, openSink, type Terminal } from "@llmkit/cli-kit";
import {
  type BenchmarkProgress,
  type ExpertBenchmarkOptions,
  planExpertBenchmark,
  runExpertBenchmark,
} from "@llmkit/expert";
import { commonOptions, type Flags, flagNames } from "./flags.js";
import { caseLines, planLines, sweepLines } from "./summary.js";

/** `--mode both` and `--mode client`. */
export async function measure(args: Flags, { terminal, signal }: CommandContext): Promise<number> {
  const options: ExpertBenchmarkOptions = {
    ...commonOptions(args),
    mode: args.mode === "client" ? "client" : "both",
    batchSize: args["batch-size"],
    hiddenSize: args["hidden-size"],
    intermediateSize: args["intermediate-size"],
    dtype: args.dtype,
    numThreads: args["num-threads"],
    numRequests: args["num-requests"],
    warmup: args.warmup,
    repeat: args.repeat,
    timeoutMs: args.timeout,
  };
  const plan = planExpertBenchmark(options);
  const sink = await openSink(args, terminal, {
    flagNames,
    showCase: (document, index) => caseLines(document.cases[index]),
    showEnd: (document) => sweepLines(document.cases),
  });
  if (args["dry-run"]) {
    if (args.json) terminal.write(`${JSON.stringify({ plan }, null, 2)}\n`);
    else terminal.print(planLines(plan));
    return exitCodes.done;
  }
  const onProgress = (progress: BenchmarkProgress): void => showProgress(progress, terminal);
  return sink.finish(await runExpertBenchmark({ ...options, signal, onProgress, onCase: sink.update }));
}

function showProgress(progress: BenchmarkProgress, terminal: Terminal): void {
  if (progress.phase === "starting-server") terminal.note(`Starting server on port ${progress.port}...`);
  else if (progress.phase === "server-started") terminal.note(`Server started on port ${progress.port}`);
  else if (progress.phase === "warm-up") terminal.note("Warming up...");
  else if (progress.phase === "reference") terminal.note("Computing the reference answers...");
  else if (progress.phase === "measuring") {
    if (progress.done === 0) terminal.note(`Running ${progress.total} requests, ${progress.case}...`);
    terminal.progress(progress.case, progress.done, progress.total);
  }
}

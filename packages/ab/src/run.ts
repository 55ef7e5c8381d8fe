import { mkdtemp, rm } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { codeOf, Masker } from "@llmkit/core";
import { createResult, needsMoreRuns, stopReason } from "@llmkit/results";
import { commandRunner } from "./command.js";
import { type AbOptions, type AbResult, type AbRun, type Side, settingsOf } from "./options.js";
import { comparePairs, firstOf, type Pair, runPair } from "./pairs.js";

// Before the first pair counts, these mean that the set-up is wrong, and there is nothing to keep.
const SET_UP_FAULTS = new Set(["invalid-option", "not-runnable", "bad-result", "not-comparable"]);

/** Runs pairs until the comparison decides or a budget ends. A failure ends it too, and is the result's `error`. */
export async function runAb(options: AbOptions): Promise<AbResult> {
  const settings = settingsOf(options);
  const blank = await createResult({ tool: "ab" });
  const { cwd, timeoutMs } = options;
  // The path goes into a command line as it is, inside quotes or not.
  const parent = /^[\w/.-]+$/.test(tmpdir()) ? tmpdir() : "/tmp";
  const commands = [options.base, options.new].filter((given) => typeof given === "string");
  const secrets = { commands, inherited: process.env };
  const masker = new Masker(secrets);
  const scratch = commands.length > 0 ? await mkdtemp(join(parent, "llmkit-ab-")) : "";
  const runnerOf = (side: Side, given = options[side]): AbRun =>
    typeof given === "string"
      ? commandRunner(given, { side, scratch, blank, masker, cwd, timeoutMs })
      : given;
  const labelOf = (side: Side, given = options[side]): string =>
    typeof given === "string" ? masker.maskCommand(given) : side;
  const result: AbResult = { ...blank, ab: { seed: settings.seed, stoppedBy: "max-pairs", pairs: [] } };
  try {
    const labels = options.labels ?? { base: labelOf("base"), new: labelOf("new") };
    await runPairs(
      result,
      { base: runnerOf("base"), new: runnerOf("new") },
      { ...options, ...settings, labels },
    );
    // The settings and warnings come from the commands' results, and another tool may have left secrets in those.
    return new Masker(secrets, { ownText: true }).maskData(result);
  } finally {
    if (scratch) await rm(scratch, { recursive: true, force: true });
  }
}

async function runPairs(
  result: AbResult,
  runners: Record<Side, AbRun>,
  options: AbOptions & ReturnType<typeof settingsOf>,
): Promise<void> {
  const { maxPairs, maxTimeMs, seed } = options;
  const budget = maxTimeMs === undefined ? undefined : AbortSignal.timeout(maxTimeMs);
  const signal = AbortSignal.any([options.signal, budget].filter((each) => each !== undefined));
  const pairs: Pair[] = [];
  try {
    for (let left = options.warmup; left > 0; left--)
      comparePairs([await runPair(runners, firstOf(seed, left), { pair: 0, signal })], options);
    for (let pair = 1; pair <= maxPairs; pair++) {
      const [first, startedAt] = [firstOf(seed, pair), new Date()];
      pairs.push(await runPair(runners, first, { pair, signal }));
      const { comparison, warnings } = comparePairs(pairs, options);
      Object.assign(result, { comparison, warnings });
      const durationS = (Date.now() - startedAt.getTime()) / 1000;
      result.ab.pairs.push({ first, startedAt: startedAt.toISOString(), durationS });
      options.onProgress?.({ pairs: pair, maxPairs, comparison });
      if (!needsMoreRuns(comparison)) {
        result.ab.stoppedBy = "verdict";
        return;
      }
    }
  } catch (error) {
    const outOfTime = budget?.aborted && !options.signal?.aborted;
    if (!signal.aborted && !result.comparison && SET_UP_FAULTS.has(codeOf(error) ?? "")) throw error;
    result.ab.stoppedBy = outOfTime ? "max-time" : "error";
    if (!outOfTime) result.error = stopReason(error, options.signal);
  }
  if (!result.error && !result.comparison) {
    const message = "the time ran out before the first pair ended, so nothing is checked";
    result.error = { code: "too-few-pairs", message, option: "maxTimeMs" };
  }
}

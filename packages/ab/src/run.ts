// A sequential paired test. The two sides run in pairs, so that a machine's drift falls on both alike. After each pair
// the pairs so far are compared with an anytime-valid interval, which keeps its confidence however often it is looked
// at. The run stops at the first regression, when more pairs could change nothing, or when a budget ends.
import { mkdtemp, rm } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { codeOf, Masker } from "@llmkit/core";
import { type AbResult, createResult, needsMoreRuns, stopReason } from "@llmkit/results";
import { commandRunner } from "./command.js";
import { type AbOptions, type AbSettings, settingsOf } from "./options.js";
import { comparePairs, firstSideOf, type PairResults, runPair } from "./pairs.js";
import type { AbRun, Side } from "./types.js";

// Before the first pair counts, these errors mean that the set-up is wrong. There is nothing to keep, so they are thrown.
const SET_UP_ERROR_CODES = new Set(["invalid-option", "not-runnable", "bad-result", "not-comparable"]);
const WARMUP_PAIR = 0;

/** Runs pairs until the comparison decides or a budget ends. A failure ends it too, and is the result's `error`. */
export async function runAb(options: AbOptions): Promise<AbResult> {
  const settings = settingsOf(options);
  const { cwd, timeoutMs, seed } = settings;
  const blank = await createResult({ tool: "ab" });
  const commands = [settings.base, settings.new].filter((given) => typeof given === "string");
  const secrets = { commands, inherited: process.env };
  const masker = new Masker(secrets);
  const scratch = commands.length > 0 ? await makeScratchFolder() : "";

  const runnerOf = (side: Side): AbRun => {
    const given = settings[side];
    if (typeof given !== "string") return given;
    return commandRunner(given, { side, scratch, blank, masker, cwd, timeoutMs });
  };
  const labelOf = (side: Side): string => {
    const given = settings[side];
    return typeof given === "string" ? masker.maskCommand(given) : side;
  };

  try {
    const runners = { base: runnerOf("base"), new: runnerOf("new") };
    const labels = settings.labels ?? { base: labelOf("base"), new: labelOf("new") };
    const result: AbResult = { ...blank, ab: { seed, stoppedBy: "max-pairs", pairs: [] } };
    await runWithinBudget(result, runners, { ...settings, labels });
    // The settings and warnings come from the commands' results, and another tool may have left secrets in those.
    return new Masker(secrets, { ownText: true }).maskData(result);
  } finally {
    if (scratch) await rm(scratch, { recursive: true, force: true });
  }
}

/** A path in this folder replaces `{output}`, which may or may not be in quotes. So the path must need no quoting. */
function makeScratchFolder(): Promise<string> {
  const parent = /^[\w/.-]+$/.test(tmpdir()) ? tmpdir() : "/tmp";
  return mkdtemp(join(parent, "llmkit-ab-"));
}

/** Runs the pairs, and records in `result` what stopped them. */
async function runWithinBudget(
  result: AbResult,
  runners: Record<Side, AbRun>,
  settings: AbSettings,
): Promise<void> {
  const { maxTimeMs, signal: interrupt } = settings;
  const deadline = maxTimeMs === undefined ? undefined : AbortSignal.timeout(maxTimeMs);
  const signal = AbortSignal.any([interrupt, deadline].filter((each) => each !== undefined));
  try {
    await runPairs(result, runners, settings, signal);
  } catch (error) {
    if (!signal.aborted && !result.comparison && SET_UP_ERROR_CODES.has(codeOf(error) ?? "")) throw error;
    const isOutOfTime = deadline?.aborted && !interrupt?.aborted;
    result.ab.stoppedBy = isOutOfTime ? "max-time" : "error";
    if (!isOutOfTime) {
      result.error = stopReason(error, interrupt);
    } else if (!result.comparison) {
      const message = "the time ran out before the first pair ended, so nothing is checked";
      result.error = { code: "too-few-pairs", message, option: "maxTimeMs" };
    }
  }
}

/** Brings `result` up to date after each pair, so that it holds the finished pairs if a later one throws. */
async function runPairs(
  result: AbResult,
  runners: Record<Side, AbRun>,
  settings: AbSettings,
  signal: AbortSignal,
): Promise<void> {
  const { maxPairs, warmup, seed } = settings;
  for (let warmupsLeft = warmup; warmupsLeft > 0; warmupsLeft--) {
    const results = await runPair(runners, firstSideOf(seed, warmupsLeft), { pair: WARMUP_PAIR, signal });
    // The verdict is not used. Comparing throws if the two sides cannot be compared, before more time is spent.
    comparePairs([results], settings);
  }

  const pairs: PairResults[] = [];
  for (let pair = 1; pair <= maxPairs; pair++) {
    const first = firstSideOf(seed, pair);
    const startedAt = new Date();
    pairs.push(await runPair(runners, first, { pair, signal }));

    const { comparison, warnings } = comparePairs(pairs, settings);
    result.comparison = comparison;
    result.warnings = warnings;
    const durationS = (Date.now() - startedAt.getTime()) / 1000;
    result.ab.pairs.push({ first, startedAt: startedAt.toISOString(), durationS });
    settings.onProgress?.({ pairs: pair, maxPairs, comparison });
    if (!needsMoreRuns(comparison)) {
      result.ab.stoppedBy = "verdict";
      return;
    }
  }
}

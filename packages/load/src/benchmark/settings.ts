// Checks the options, first each by the option table and then against each other.
import { checkOptions, isObject } from "@llmkit/core";
import type { Ranked } from "@llmkit/ranks";
import { backendRoutes } from "../backends.js";
import { LoadError } from "../error.js";
import { DEFAULT_TRIAL_MS, servingOptions } from "../option-table.js";
import { parseTarget } from "../server/target.js";
import type { ServingBenchmarkOptions, ServingSettings } from "./options.js";

export function checkServingOptions(options: Ranked<ServingBenchmarkOptions>): ServingSettings {
  const { signal, onProgress, onRecord, onCase, ranks } = options;
  const checked = checkOptions(servingOptions, options, LoadError);
  const settings: ServingSettings = { ...checked, signal, onProgress, onRecord, onCase, ranks };
  checkRequests(settings);
  checkLoad(settings);
  if (settings.searchRate && settings.numPrompts === undefined) settings.durationMs ??= DEFAULT_TRIAL_MS;
  return settings;
}

function checkRequests(settings: ServingSettings): void {
  const { backend, extraRequestBody = {} } = settings;
  const { named } = parseTarget(settings);
  if (backend && named && backendRoutes[backend] !== named.route) {
    throw LoadError.invalidOption("backend", `is ${backend}, but the URL names another route`);
  }
  if (asksForSeveralChoices(extraRequestBody)) {
    const problem = "must not ask for several choices: their tokens cannot be timed as one reply";
    throw LoadError.invalidOption("extraRequestBody", problem);
  }
}

/** Each route has a field of its own for the number of choices. */
function asksForSeveralChoices({ n, n_cmpl, sampling_params }: Record<string, unknown>): boolean {
  const nested = isObject(sampling_params) ? sampling_params.n : undefined;
  return [n, n_cmpl, nested].some((choices) => Number(choices) > 1);
}

function checkLoad({
  arrival,
  burstiness,
  maxConcurrency,
  searchRate,
  stream,
  ranks,
}: ServingSettings): void {
  if (burstiness !== undefined && arrival && arrival !== "gamma") {
    throw LoadError.invalidOption("burstiness", "applies to gamma arrivals only");
  }
  const rankCount = ranks?.rankInfo.size ?? 1;
  const tooLow = maxConcurrency?.find((concurrency) => concurrency < rankCount);
  if (tooLow) {
    throw LoadError.invalidOption("maxConcurrency", `must be at least the ${rankCount} ranks, got ${tooLow}`);
  }
  if (searchRate && rankCount > 1) {
    throw LoadError.invalidOption(
      "searchRate",
      "applies to one process; with several ranks, sweep a list of rates",
    );
  }
  if (searchRate && !stream) {
    throw LoadError.invalidOption("searchRate", "is impossible without streaming, which gives TTFT and TPOT");
  }
}

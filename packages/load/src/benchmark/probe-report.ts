// What the user is told of the probe: what the server would not take, or why nothing worked.
import type { Warning } from "@llmkit/results";
import { LoadError } from "../error.js";
import { shorten } from "../metrics/failures.js";
import { asksForKey } from "../server/credentials.js";
import type { Discovered } from "../server/discover.js";
import { isAbsent, type Probed } from "../server/probe.js";
import { explainFailure, type Target } from "../server/target.js";
import type { Failure } from "../wire/failure.js";
import type { OptionalField, RequestStyle } from "../wire/request.js";
import type { Dataset } from "../workloads/dataset.js";
import type { ServingBenchmarkOptions } from "./options.js";

/** What going without a field means for the figures, where it means anything. */
const effects: Partial<Record<OptionalField, string>> = {
  stream_options: "token counts may be missing",
  ignore_eos: "replies may be shorter than asked for",
  temperature: "it samples at its own default",
};

/** For a probe that succeeded. */
export function probeWarnings(
  probed: Probed,
  target: Target,
  { models }: Discovered,
  dataset?: Dataset,
): Warning[] {
  const { omit, model = "" } = probed.style;
  const warnings = routeWarnings(probed, target, dataset?.isChat ?? false);
  for (const field of omit.filter((each) => effects[each])) {
    warnings.push({ code: "field-refused", message: `the server refuses ${field}, so ${effects[field]}` });
  }
  // Some servers answer to any name, so a wrong one would label the result with a model that never ran.
  if (models.length > 0 && !models.includes(model)) {
    const message = shorten(
      target.secrets.ownText.mask(`the server answered, but lists ${models.join(", ")} and not ${model}`),
    );
    warnings.push({ code: "model-not-listed", message });
  }
  return warnings;
}

/** A route that the server lacks is no news, unless the workload needed it. */
function routeWarnings({ style, passedOver }: Probed, target: Target, isChat: boolean): Warning[] {
  const otherRoutes = passedOver.filter((trial) => trial.style.route !== style.route);
  const refused = otherRoutes.find((trial) => !isAbsent(trial)) ?? (isChat ? otherRoutes[0] : undefined);
  if (!refused?.failure) return [];
  const reason = shorten(explainFailure(target, refused.failure));
  const joined = isChat ? ", with each row's messages joined into one text" : "";
  const message = `${refused.style.path} failed (${reason}), so ${style.path} is measured${joined}`;
  return [{ code: "route-refused", message }];
}

/** Why the probe failed, with the option most likely to mend it. */
export function probeError(
  { cause, status, message: wholeMessage }: Failure,
  { model = "", path }: RequestStyle,
  target: Target,
  { models }: Discovered,
  { backend }: ServingBenchmarkOptions,
): LoadError {
  const message = shorten(wholeMessage);
  if (["refused", "connect", "tls"].includes(cause)) {
    const option = cause === "tls" && /cert/i.test(message) ? "insecure" : "baseUrl";
    return new LoadError("server-unreachable", `cannot reach ${target.url}: ${message}`, { option });
  }

  const isModelWrong = /model/i.test(message) && !models.includes(model);
  let option: string | undefined;
  if (asksForKey(status)) option = "apiKey";
  else if (isModelWrong) option = "model";
  // A server that listed its models is at the right URL.
  else if (status === 404) option = backend && models.length > 0 ? "backend" : "baseUrl";
  else if (cause === "stall") option = "timeoutMs";
  const names = shorten(target.secrets.ownText.mask(models.join(", ")));
  const listed = isModelWrong && models.length > 0 ? `; the server lists ${names}` : "";
  const problem = `the first request to ${target.origin}${path} failed: ${message}${listed}`;
  return new LoadError("probe-failed", problem, { option });
}

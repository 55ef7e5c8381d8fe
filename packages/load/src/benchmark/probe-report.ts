// What the user is told of the probe: what the server would not take, or why nothing worked.
import type { Warning } from "@llmkit/results";
import type { BackendName } from "../backends.js";
import { LoadError } from "../error.js";
import { shorten } from "../metrics/failures.js";
import { asksForKey } from "../server/credentials.js";
import { isRouteAbsent, type ProbeResult } from "../server/probe.js";
import { explainFailure, type ServerTarget } from "../server/target.js";
import type { Failure, FailureCause } from "../wire/failure.js";
import type { OptionalField, RequestStyle } from "../wire/request.js";

/** What going without a field means for the figures, where it means anything. */
const EFFECT_OF_OMITTING: Partial<Record<OptionalField, string>> = {
  stream_options: "token counts may be missing",
  ignore_eos: "replies may be shorter than asked for",
  temperature: "it samples at its own default",
};

const NO_CONNECTION: FailureCause[] = ["refused", "connect", "tls"];

export interface ProbedServer {
  target: ServerTarget;
  /** The models that the server lists. */
  models: readonly string[];
  /** The backend that the user named, if any. */
  backend?: BackendName;
  /** Whether the dataset holds chat messages. */
  isChat: boolean;
}

/** For a probe that succeeded. */
export function probeWarnings(probed: ProbeResult, server: ProbedServer): Warning[] {
  const { target, models } = server;
  const { omit, model = "" } = probed.style;
  const warnings = routeWarnings(probed, server);
  for (const field of omit) {
    const effect = EFFECT_OF_OMITTING[field];
    if (!effect) continue;
    warnings.push({
      code: "field-refused",
      severity: "note",
      message: `the server refuses ${field}, so ${effect}`,
    });
  }
  // Some servers answer to any name, so a wrong one would label the result with a model that never ran.
  if (models.length > 0 && !models.includes(model)) {
    const message = target.secrets.ownText.mask(
      `the server answered, but lists ${models.join(", ")} and not ${model}`,
    );
    warnings.push({ code: "model-not-listed", severity: "note", message: shorten(message) });
  }
  return warnings;
}

/** A route that the server lacks is worth no warning, unless the workload needed it. */
function routeWarnings({ style, passedOver }: ProbeResult, { target, isChat }: ProbedServer): Warning[] {
  const otherRoutes = passedOver.filter((attempt) => attempt.style.route !== style.route);
  const refused =
    otherRoutes.find((attempt) => !isRouteAbsent(attempt)) ?? (isChat ? otherRoutes[0] : undefined);
  if (!refused?.failure) return [];
  const reason = shorten(explainFailure(target, refused.failure));
  const joined = isChat ? ", with each row's messages joined into one text" : "";
  const message = `${refused.style.path} failed (${reason}), so ${style.path} is measured${joined}`;
  return [{ code: "route-refused", severity: "note", message }];
}

/** Why the probe failed, with the option most likely to mend it. */
export function probeError(
  failure: Failure,
  { model = "", path }: RequestStyle,
  server: ProbedServer,
): LoadError {
  const { target, models } = server;
  const reason = shorten(failure.message);
  if (NO_CONNECTION.includes(failure.cause)) {
    const option = failure.cause === "tls" && /cert/i.test(reason) ? "insecure" : "baseUrl";
    return new LoadError("server-unreachable", `cannot reach ${target.url}: ${reason}`, { option });
  }

  let message = `the first request to ${target.origin}${path} failed: ${reason}`;
  const isModelWrong = /model/i.test(reason) && !models.includes(model);
  if (isModelWrong && models.length > 0) {
    message += `; the server lists ${shorten(target.secrets.ownText.mask(models.join(", ")))}`;
  }
  return new LoadError("probe-failed", message, { option: optionToBlame(failure, isModelWrong, server) });
}

function optionToBlame(
  { cause, status }: Failure,
  isModelWrong: boolean,
  { backend, models }: ProbedServer,
): string | undefined {
  if (asksForKey(status)) return "apiKey";
  if (isModelWrong) return "model";
  // A server that listed its models is at the right URL.
  if (status === 404) return backend && models.length > 0 ? "backend" : "baseUrl";
  return cause === "stall" ? "timeoutMs" : undefined;
}

// Writes what a case measured, and how it ran, as a case of the result document.
import { paramsOf } from "@llmkit/core";
import { buildCase, type Case, type Measurement, servingMetrics, type Warning } from "@llmkit/results";
import { Failures } from "../metrics/failures.js";
import { requestOptions } from "../option-table.js";
import type { Failure } from "../wire/failure.js";
import { type Session, sendsIgnoreEos } from "./session.js";

export interface CaseWithWarnings {
  case: Case;
  warnings: Warning[];
}

export interface MeasuredCase {
  name: string;
  /** Those of the workload and the pacing. */
  params: Record<string, unknown>;
  measurements: Measurement[];
  plannedRepeats: number;
}

export function buildServingCase(session: Session, measured: MeasuredCase): CaseWithWarnings {
  const { ownText } = session.target.secrets;
  const requestParams = paramsOf(requestOptions, { ...session.settings, ignoreEos: sendsIgnoreEos(session) });
  return buildCase({
    ...measured,
    source: session.server.simulated ? "simulated" : "measured",
    params: ownText.maskData({ ...measured.params, ...requestParams }),
    settings: ownText.maskData(caseSettings(session)),
    metrics: servingMetrics,
  });
}

/** The one failed request of a run that never started, so that its result says what happened. */
export function failedProbeCase(session: Session, failure: Failure): Case {
  const values = { completed: 0, failed_requests: 1 };
  const built = buildServingCase(session, {
    name: "probe",
    params: { probe: true },
    measurements: [{ startedAt: new Date(), durationS: 0, complete: false, values }],
    plannedRepeats: 1,
  });
  const failures = new Failures();
  failures.add(failure);
  return { ...built.case, failures: failures.groups };
}

function caseSettings({ settings, target, setup, context, backend, nonce }: Session): Case["settings"] {
  const { model, path, omit, temperature } = setup.style;
  return {
    backend,
    url: target.secrets.ownText.maskUrl(target.origin + path + target.query),
    model,
    seed: settings.seed,
    nonce: settings.nonce === false ? false : nonce,
    tokenizer: settings.tokenizer ?? (context.tokenizer ? "server" : "none"),
    templateTokens: context.overheadTokens,
    temperature: omit.includes("temperature") ? undefined : temperature,
    extraRequestBody: settings.extraRequestBody,
    flushCache: settings.flushCache,
    limits: { ttftMs: settings.ttftMs, tpotMs: settings.tpotMs },
    tag: settings.tag,
    ...(settings.ranks && { ranks: settings.ranks.rankInfo.size, split: "dealt" }),
  };
}

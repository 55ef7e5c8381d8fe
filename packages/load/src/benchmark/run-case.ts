import { buildCase, type Case, type Measurement, servingMetrics, type Warning } from "@llmkit/results";
import { LoadError } from "../error.js";
import { Failures } from "../metrics/failures.js";
import { caseWarnings } from "../metrics/warnings.js";
import { flushCache } from "../server/flush.js";
import type { Failure } from "../wire/failure.js";

import { openWorkload } from "../workloads/index.js";
import type { Job, Workload } from "../workloads/types.js";
import { type Pacing, pacingOf, seedOf } from "./pacing.js";
import { invalidOption, type ServingCase, workloadOptions } from "./plan.js";
import { limitsOf, type RepeatOutcome, runRepeat } from "./run-repeat.js";
import { ownName, type Session } from "./session.js";

const WARMUP_TOKENS = 32;
const WARMUP_AT_ONCE = 64;

export interface CaseOutcome {
  case: Case;
  warnings: Warning[];
  repeats: RepeatOutcome[];
  /** Why the case, and so the run, ended early. */
  stoppedBy?: unknown;
}

/** `index` counts the run's cases. Throws if the case ends before any request has. */
export async function runCase(session: Session, point: ServingCase, index: number): Promise<CaseOutcome> {
  const { options, context, setup, server } = session;
  const workload = await openWorkload(workloadOptions(options, point), context);
  const pacing = pacingOf(point, workload, options);
  await refuseUnsendable(session, workload);
  if (index === 0) await warmUp(session, workload, pacing);

  const params = { ...workload.params, ...pacing.params };
  const failures = new Failures();
  const repeats: RepeatOutcome[] = [];
  const planned = options.repeat ?? 1;
  let stoppedBy: unknown;
  for (let repeat = 0; repeat < planned && stoppedBy === undefined; repeat++) {
    try {
      const terms = { ...params, seed: seedOf(options), repeat: `${repeat + 1} of ${planned}` };
      const barrier = options.ranks && (async (step: string) => options.ranks?.barrier({ ...terms, step }));
      // No rank flushes the cache or opens connections while another is still measuring.
      await barrier?.("preparing");
      if (options.flushCache && server.engine !== "llama-server")
        await flushCache(session.target, server.engine, options.signal);
      const label = `${session.nonce}-${index}-${repeat}`;
      const outcome = await runRepeat(session, { point, pacing, repeat, label, failures, barrier });
      if (outcome.tally.finished > 0) repeats.push(outcome);
      stoppedBy = outcome.stoppedBy;
    } catch (error) {
      stoppedBy = error;
    }
  }
  if (repeats.length === 0)
    throw stoppedBy ?? invalidOption("datasetPath", "is a file that gave no request to send");

  const measurements = repeats.map(({ measurement }) => measurement);
  const built = assemble(session, point.name, params, measurements, planned);
  // A repeat that only failed has rates of 0. A case that only failed has no speed to speak of.
  if (built.case.metrics.completed.value === 0) {
    for (const [name, { series }] of Object.entries(built.case.metrics))
      if (series) delete built.case.metrics[name];
  }
  // Without a schedule, every rank is at its peak at the start.
  const peak = built.case.metrics.peak_concurrency;
  if (peak && options.ranks && pacing.firstWave > 0) peak.overRanks = "sum";
  const datasetFingerprint = await session.dataset?.fingerprint();
  if (datasetFingerprint) built.case.settings.datasetFingerprint = datasetFingerprint;
  built.case.settings.workers = repeats[repeats.length - 1].threads;
  const warnings = caseWarnings({
    result: built.case,
    tallies: repeats.map(({ tally }) => tally),
    failures: failures.groups,
    clientSymptoms: repeats.find(({ clientSymptoms }) => clientSymptoms.length > 0)?.clientSymptoms ?? [],
    overheadTokens: context.overheadTokens,
    expectsCacheHits: workload.sharesPrefixes,
    expectsFullLength: sendsIgnoreEos(session),
    stream: setup.style.stream,
    ...point,
    maxConcurrency: point.maxConcurrency && pacing.concurrency,
  });
  if (failures.groups.length > 0) built.case.failures = failures.groups;
  return { case: built.case, warnings: [...warnings, ...built.warnings], repeats, stoppedBy };
}

/** The one failed request of a run that never started, so that its result says what happened. */
export function failedProbeCase(session: Session, failure: Failure): Case {
  const values = { completed: 0, failed_requests: 1 };
  const failures = new Failures();
  failures.add(failure);
  const built = assemble(
    session,
    "probe",
    { probe: true },
    [{ startedAt: new Date(), durationS: 0, complete: false, values }],
    1,
  );
  return { ...built.case, failures: failures.groups };
}

function assemble(
  session: Session,
  name: string,
  params: Record<string, unknown>,
  measurements: Measurement[],
  plannedRepeats: number,
): ReturnType<typeof buildCase> {
  const { options, target, setup, context } = session;
  const { model, stream, path, omit } = setup.style;
  const ignoreEos = sendsIgnoreEos(session);
  const settings = {
    backend: session.backend,
    url: target.secrets.ownText.maskUrl(target.origin + path + target.query),
    model,
    seed: seedOf(options),
    nonce: options.nonce === false ? false : session.nonce,
    tokenizer: options.tokenizer ?? (context.tokenizer ? "server" : "none"),
    templateTokens: context.overheadTokens,
    temperature: omit.includes("temperature") ? undefined : setup.style.temperature,
    extraRequestBody: options.extraRequestBody,
    flushCache: options.flushCache ?? false,
    limits: limitsOf(options),
    tag: options.tag,
    ...(options.ranks && { ranks: options.ranks.rankInfo.size, split: "dealt" }),
  };
  return buildCase({
    name,
    source: session.server.simulated ? "simulated" : "measured",
    params: target.secrets.ownText.maskData({ ...params, stream, ignoreEos }),
    settings: target.secrets.ownText.maskData(settings),
    metrics: servingMetrics,
    measurements,
    plannedRepeats,
  });
}

function sendsIgnoreEos({ setup: { style } }: Session): boolean {
  return style.ignoreEos && !style.omit.includes("ignore_eos");
}

async function refuseUnsendable({ setup }: Session, workload: Workload): Promise<void> {
  for await (const { turns } of workload.jobs("")) {
    if ("ids" in turns[0].prompt && (setup.style.route === "chat" || turns.length > 1)) {
      throw new LoadError(
        "invalid-option",
        "the prompts are token ids, but chat routes and conversations take text",
        { option: "backend" },
      );
    }
    return;
  }
}

/** With prompts of its own, so that it fills no cache for the timed ones. The probe was the first. */
async function warmUp(session: Session, workload: Workload, pacing: Pacing): Promise<void> {
  const { warmupRequests = 1, signal } = session.options;
  if (warmupRequests <= 1) return;
  const label = ownName(`${session.nonce}-warm`, session.options);
  async function* jobs(): AsyncGenerator<Job> {
    let sent = 1;
    for await (const { turns } of workload.jobs(label)) {
      yield { turns: [{ ...turns[0], maxTokens: Math.min(turns[0].maxTokens, WARMUP_TOKENS) }] };
      if (++sent >= warmupRequests) return;
    }
  }
  const concurrency = pacing.concurrency === Infinity ? WARMUP_AT_ONCE : pacing.concurrency;
  const setup = { ...session.setup, concurrency, idPrefix: label };
  await session.senders.run({ setup, jobs: jobs(), firstWave: 0, signal, onReport: () => undefined });
  signal?.throwIfAborted();
}

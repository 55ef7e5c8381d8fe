// Runs one case: opens its workload, warms the server up if it is the first case, and measures each repeat.
import { runRepeats, type Stoppable } from "@llmkit/ranks";
import type { Case } from "@llmkit/results";
import { accountWarnings } from "../account/warnings.js";
import { LoadError } from "../error.js";
import { Failures } from "../metrics/failures.js";
import { caseWarnings } from "../metrics/warnings.js";
import { runPass } from "../sender/pass.js";
import { flushCache } from "../server/flush.js";
import { openWorkload } from "../workloads/index.js";
import type { LoadJob, Workload } from "../workloads/types.js";
import { buildServingCase, type CaseWithWarnings } from "./case-result.js";
import { type Pacing, pacingOf } from "./pacing.js";
import { type ServingCase, workloadOptionsOf } from "./plan.js";
import { type RepeatOutcome, runRepeat } from "./run-repeat.js";
import { type Session, sendsIgnoreEos, withRank } from "./session.js";

/** A warm-up reply is cut short, since its length warms nothing more. */
const MAX_WARMUP_TOKENS = 32;
/** For a case that has no concurrency limit of its own. */
const WARMUP_CONCURRENCY = 64;

export interface CaseOutcome extends CaseWithWarnings, Stoppable {
  repeats: RepeatOutcome[];
}

/** `caseIndex` counts the run's cases. Throws if the case ends before any request has. */
export async function runCase(
  session: Session,
  planned: ServingCase,
  caseIndex: number,
): Promise<CaseOutcome> {
  const { settings, context } = session;
  const workload = await openWorkload(workloadOptionsOf(settings, planned), context);
  const pacing = pacingOf(planned, workload, settings);
  await refuseUnsendableIds(session, workload);
  if (caseIndex === 0) await warmUp(session, workload, pacing);

  const params = { ...workload.params, ...pacing.params };
  const failures = new Failures();
  const repeatPlan = {
    count: settings.repeat,
    terms: { ...params, seed: settings.seed },
    ranks: settings.ranks,
  };
  const { outcomes, stoppedBy } = await runRepeats(repeatPlan, async (repeat) => {
    // No rank flushes the cache or opens connections while another is still measuring.
    await repeat.barrier?.("preparing");
    if (settings.flushCache) await flushCache(session.target, session.engine, settings.signal);
    return runRepeat(session, { planned, caseIndex, pacing, failures }, repeat);
  });
  const repeats = outcomes.filter(({ tally }) => tally.finished > 0);
  if (repeats.length === 0) {
    throw stoppedBy ?? LoadError.invalidOption("datasetPath", "is a file that gave no request to send");
  }

  const built = buildServingCase(session, {
    name: planned.name,
    params,
    measurements: repeats.map(({ measurement }) => measurement),
    plannedRepeats: settings.repeat,
  });
  const result = built.case;
  if (result.metrics.completed.value === 0) removeRates(result);
  // Without a schedule, every rank is at its peak at the start, so the ranks' peaks add up.
  const peak = result.metrics.peak_concurrency;
  if (peak && settings.ranks && pacing.firstWave > 0) peak.overRanks = "sum";
  const datasetFingerprint = await session.dataset?.fingerprint();
  if (datasetFingerprint) result.settings.datasetFingerprint = datasetFingerprint;
  result.settings.workers = repeats[repeats.length - 1].threads;
  if (failures.groups.length > 0) result.failures = failures.groups;
  const limit = repeats.findLast(({ serverSide }) => serverSide.limit)?.serverSide.limit;
  if (limit) result.limit = limit;

  const clientSymptoms = repeats.find((repeat) => repeat.clientSymptoms.length > 0)?.clientSymptoms ?? [];
  const accounts = repeats.flatMap(({ serverSide }) => serverSide.account ?? []);
  const warnings = caseWarnings({
    result,
    tallies: repeats.map(({ tally }) => tally),
    failures: failures.groups,
    clientSymptoms,
    isServerShared: accounts.some(({ coverage }) => coverage === "shared"),
    overheadTokens: context.overheadTokens,
    expectsCacheHits: workload.sharesPrefixes,
    expectsFullLength: sendsIgnoreEos(session),
    stream: settings.stream,
    requestRate: planned.requestRate,
    // Sessions are in progress while they think, so the requests in flight say nothing about their limit.
    maxConcurrency:
      planned.maxConcurrency === undefined || workload.sessionTurn ? undefined : pacing.concurrency,
  });
  warnings.push(...accountWarnings({ result, accounts, isClientBound: clientSymptoms.length > 0 }));
  return { case: result, warnings: [...warnings, ...built.warnings], repeats, stoppedBy };
}

/** A repeat that only failed has rates of 0, which lower the case's. A case that only failed has no rates at all. */
function removeRates({ metrics }: Case): void {
  for (const [name, { series }] of Object.entries(metrics)) {
    if (series) delete metrics[name];
  }
}

/** Only the first job is checked. */
async function refuseUnsendableIds({ setup }: Session, workload: Workload): Promise<void> {
  for await (const { turns } of workload.jobs("")) {
    const needsText = setup.style.route === "chat" || turns.length > 1;
    if (!needsText || !("ids" in turns[0].prompt)) return;
    const message = "the prompts are token ids, but chat routes and conversations take text";
    throw new LoadError("invalid-option", message, { option: "backend" });
  }
}

/** The warm-up has prompts of its own, so that it fills no cache for the timed ones. */
async function warmUp(session: Session, workload: Workload, pacing: Pacing): Promise<void> {
  const { warmupRequests, signal } = session.settings;
  // The probe was the first warm-up request.
  const count = warmupRequests - 1;
  if (count <= 0) return;
  const label = withRank(`${session.nonce}-warm`, session.settings);

  async function* jobs(): AsyncGenerator<LoadJob> {
    let sent = 0;
    for await (const { turns } of workload.jobs(label)) {
      const [firstTurn] = turns;
      yield { turns: [{ ...firstTurn, maxTokens: Math.min(firstTurn.maxTokens, MAX_WARMUP_TOKENS) }] };
      sent++;
      if (sent >= count) return;
    }
  }

  const concurrency = pacing.concurrency === Infinity ? WARMUP_CONCURRENCY : pacing.concurrency;
  const setup = { ...session.setup, concurrency, idPrefix: label };
  await runPass(session.threads, { setup, jobs: jobs(), firstWave: 0, signal, onReport: () => undefined });
  signal?.throwIfAborted();
}

// Runs an experiment's clients in turn on a server that is up, and saves what each wrote.
import { randomBytes } from "node:crypto";
import { join } from "node:path";
import { messageOf, writeFileAtomic } from "@llmkit/core";
import { type Client, openClient } from "@llmkit/load";
import type { ResultDocument } from "@llmkit/results";
import { kinds } from "../clients/index.js";
import { ClientSession, type SessionSetup } from "../clients/session.js";
import { jsonlFile } from "../recording/names.js";
import type { PlannedExperiment, PlannedFile } from "../suite/types.js";
import type { RunContext } from "./context.js";

const NONCE_BYTES = 6;

export interface ServerAccess {
  client: Client;
  target: SessionSetup["target"];
  /** Aborts when the run is stopped or the server dies. */
  signal: AbortSignal;
}

export interface ClientsOutcome {
  errors: string[];
  /** The server went away during this client, and the later ones did not run. */
  lostAt?: PlannedFile;
}

/** One client's failure does not stop the next, so that a check names all that changed. */
export async function runClients(
  run: RunContext,
  experiment: PlannedExperiment,
  access: ServerAccess,
  result: ResultDocument,
): Promise<ClientsOutcome> {
  const errors: string[] = [];
  for (const file of experiment.files.filter(({ kind }) => kinds[kind].run)) {
    const { session, failure, timedOut } = await runClient(run, experiment, file, access);
    if (failure) session.printJson({ failed: failure });
    await writeFileAtomic(join(run.folder, file.name), session.text);
    if (session.jsonl) await writeFileAtomic(join(run.folder, jsonlFile(file.name)), session.jsonl);
    addToResult(result, experiment.name, file.client, session);
    run.settings.signal?.throwIfAborted();

    const error = failure ?? session.partialFailure;
    if (error === undefined) continue;
    if (await isLost(access)) return { errors, lostAt: file };
    errors.push(`${file.client}: ${error}`);
    // A server that hangs would hold each later client as long.
    if (timedOut) break;
  }
  return { errors };
}

async function isLost({ target, signal }: ServerAccess): Promise<boolean> {
  if (signal.aborted) return true;
  const client = await openClient({ ...target, signal }).catch(() => undefined);
  return client === undefined;
}

async function runClient(
  { plan, settings }: RunContext,
  experiment: PlannedExperiment,
  file: PlannedFile,
  { client, target, signal }: ServerAccess,
): Promise<{ session: ClientSession; failure?: string; timedOut: boolean }> {
  const stop = new AbortController();
  const onAbort = (): void => stop.abort(signal.reason);
  signal.addEventListener("abort", onAbort);
  if (signal.aborted) onAbort();
  const timeoutError = new Error(`not done within ${plan.clientTimeoutMs / 1000} s (client-timeout-s)`);
  const timer = setTimeout(() => stop.abort(timeoutError), plan.clientTimeoutMs);
  const attached = !experiment.launch;
  const progress = { phase: "running", experiment: experiment.name, client: file.client } as const;
  const session = new ClientSession({
    client,
    target,
    attached,
    masker: experiment.masker,
    seed: plan.seed,
    repeat: settings.repeat,
    signal: stop.signal,
    isSimulatedRun: settings.simulate ?? false,
    // A server of our own starts empty and gets the same prompts each run. A running one must not have seen them.
    nonce: attached ? randomBytes(NONCE_BYTES).toString("hex") : file.client,
    onProgress: (done, total) => settings.onProgress?.({ ...progress, done, total }),
  });
  settings.onProgress?.(progress);
  try {
    await kinds[file.kind].run?.(session, file.settings);
    return { session, timedOut: false };
  } catch (error) {
    return {
      session,
      failure: messageOf(stop.signal.aborted ? stop.signal.reason : error),
      timedOut: stop.signal.reason === timeoutError,
    };
  } finally {
    clearTimeout(timer);
    signal.removeEventListener("abort", onAbort);
    // Ends the requests that a failed client left in flight.
    stop.abort();
  }
}

function addToResult(
  result: ResultDocument,
  experiment: string,
  client: string,
  { cases, warnings, setup }: ClientSession,
): void {
  const label = (name?: string): string => [experiment, client, name].filter(Boolean).join(" ");
  for (const each of cases) {
    const masked = setup.masker.maskData({ settings: each.settings, failures: each.failures });
    result.cases.push({
      ...each,
      name: label(each.name),
      params: { experiment, client, ...each.params },
      settings: masked.settings,
      failures: masked.failures,
    });
  }
  for (const warning of warnings) {
    result.warnings.push({ ...warning, message: setup.masker.mask(warning.message), case: label() });
  }
}

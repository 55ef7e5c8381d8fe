import { randomUUID } from "node:crypto";
import { tmpdir } from "node:os";
import { join, resolve } from "node:path";
import { type CheckedOptions, checkOptions } from "@llmkit/core";
import {
  type DoctorCheck,
  type DoctorResult,
  type Environment,
  stopReason,
  type Warning,
} from "@llmkit/results";
import { type CatalogEntry, catalog, entriesNamed, withNeeds } from "./catalog.js";
import { DoctorError } from "./error.js";
import { runIsolated } from "./isolate.js";
import { DEFAULT_TIMEOUT_MS, doctorOptions, SLOW_TIMEOUT_MS } from "./option-table.js";
import { runChecks } from "./run-checks.js";
import type { DoctorOptions, ProbeContext } from "./types.js";

/** A process needs this long to start and remove the scratch folders, however short `timeoutMs` is. */
const MIN_CLEANUP_TIMEOUT_MS = 2000;

/** Tries each backend, engine and program in a process of its own. It uses no network. */
export async function runDoctor(given: DoctorOptions = {}): Promise<DoctorResult> {
  const options = checkOptions(doctorOptions, given, DoctorError);
  const { signal } = given;
  const required = entriesNamed("require", options.require ?? []);
  const chosen = options.only ? entriesNamed("only", options.only) : catalog;
  const entries = withNeeds([...chosen, ...required]);
  signal?.throwIfAborted();

  const startedAt = new Date().toISOString();
  const runId = randomUUID();
  const context = probeContextOf(options, runId);
  function runProbe({ name, isSlow }: Pick<CatalogEntry, "name" | "isSlow">) {
    const timeoutMs = options.timeoutMs ?? (isSlow ? SLOW_TIMEOUT_MS : DEFAULT_TIMEOUT_MS);
    return runIsolated({ ...context, name }, timeoutMs, signal);
  }

  const machine = runProbe({ name: "describe-machine" });
  let checks: DoctorCheck[];
  let warnings: Warning[];
  try {
    checks = await runChecks(entries, runProbe, given);
  } finally {
    warnings = await removeScratch(context, entries, options.timeoutMs);
  }

  const error = signal?.aborted ? stopReason(signal.reason, signal) : failureOf(checks, required);
  return {
    format: "llmkit-result/1",
    tool: "doctor",
    runId,
    rank: 0,
    worldSize: 1,
    startedAt,
    environment: ((await machine)?.environment ?? {}) as Environment,
    cases: [],
    warnings,
    ...(error && { error }),
    checks,
  };
}

function probeContextOf(options: CheckedOptions<typeof doctorOptions>, runId: string): ProbeContext {
  const path = resolve(options.path ?? ".");
  const scratchName = `llmkit-doctor-${runId.slice(0, 8)}`;
  return {
    path,
    storageScratch: join(path, scratchName),
    localScratch: join(tmpdir(), `${scratchName}-local`),
    // Probes run programs in another folder, where a relative path would not hold.
    python: options.python.includes("/") ? resolve(options.python) : options.python,
    usrbioLibrary: options.usrbioLibrary,
  };
}

/** The removal is isolated like a probe, since the mount may hang. It gives a warning if it fails. */
async function removeScratch(
  context: ProbeContext,
  entries: readonly CatalogEntry[],
  timeoutMs = DEFAULT_TIMEOUT_MS,
): Promise<Warning[]> {
  const usedPath = entries.some(({ name }) => name === "path");
  const name = usedPath ? "remove-scratch" : "remove-local-scratch";
  const cleanupTimeoutMs = Math.min(DEFAULT_TIMEOUT_MS, Math.max(MIN_CLEANUP_TIMEOUT_MS, timeoutMs));
  const removal = await runIsolated({ ...context, name }, cleanupTimeoutMs);
  if (removal?.status === "ok") return [];
  const message = `${context.storageScratch} and ${context.localScratch} may be left: ${removal?.detail}`;
  return [{ code: "scratch-left", severity: "note", message }];
}

function failureOf(checks: readonly DoctorCheck[], required: readonly CatalogEntry[]): DoctorResult["error"] {
  const requiredNames = new Set(required.map(({ name }) => name));
  const broken = checks.filter(({ status }) => status === "broken");
  const missing = checks.filter(({ status, name }) => status === "unavailable" && requiredNames.has(name));

  const problems: string[] = [];
  if (broken.length > 0) problems.push(`broken: ${namesOf(broken)}`);
  if (missing.length > 0) problems.push(`required but unavailable: ${namesOf(missing)}`);
  return problems.length > 0 ? { code: "checks-failed", message: problems.join("; ") } : undefined;
}

function namesOf(checks: readonly DoctorCheck[]): string {
  return checks.map(({ name }) => name).join(", ");
}

import { randomUUID } from "node:crypto";
import { tmpdir } from "node:os";
import { join, resolve } from "node:path";
import { type Environment, stopReason } from "@llmkit/results";
import { usableCpus } from "@llmkit/system";
import { type Entry, entriesNamed, withNeeds } from "./catalog.js";
import { DoctorError } from "./error.js";
import { isolate } from "./isolate.js";
import type { Check, DoctorOptions, DoctorResult, Finding, Task } from "./types.js";

const TIMEOUT_MS = 20_000;
const SLOW_TIMEOUT_MS = 90_000;
// Few enough that no check misses its deadline because of the others.
const MOST_AT_ONCE = 4;
const DETAIL_LENGTH = 300;

/** Tries each backend, engine and program in a process of its own. It uses no network. */
export async function runDoctor(options: DoctorOptions = {}): Promise<DoctorResult> {
  const { timeoutMs, signal, python = "python3" } = options;
  if (timeoutMs !== undefined && !(timeoutMs >= 1 && timeoutMs <= 86_400_000))
    throw new DoctorError("timeoutMs", `must be from 1 to 86400000 ms, got ${timeoutMs}`);
  if (options.only?.length === 0) throw new DoctorError("only", "must name a check");
  const required = entriesNamed("require", options.require ?? []);
  const entries = withNeeds([...entriesNamed("only", options.only), ...required]);
  signal?.throwIfAborted();

  const [startedAt, runId] = [new Date().toISOString(), randomUUID()];
  const path = resolve(options.path ?? ".");
  const folder = `llmkit-doctor-${runId.slice(0, 8)}`;
  const task: Omit<Task, "name"> = {
    path,
    storageScratch: join(path, folder),
    scratch: join(tmpdir(), `${folder}-local`),
    python: python.includes("/") ? resolve(python) : python,
    usrbioLibrary: options.usrbioLibrary,
  };
  const probe = (name: string, slow = false): Promise<Finding | undefined> =>
    isolate({ ...task, name }, timeoutMs ?? (slow ? SLOW_TIMEOUT_MS : TIMEOUT_MS), signal);

  const machine = probe("describe-machine");
  let checks: Check[];
  let removal: Finding | undefined;
  try {
    checks = await runChecks(entries, probe, options);
  } finally {
    const name = entries.some((each) => each.name === "path") ? "remove-scratch" : "remove-local-scratch";
    removal = await isolate({ ...task, name }, Math.min(TIMEOUT_MS, Math.max(2000, timeoutMs ?? Infinity)));
  }
  const left = `${task.storageScratch} and ${task.scratch} may be left: ${removal?.detail}`;
  const error = signal?.aborted ? stopReason(signal.reason, signal) : verdictOf(checks, required);
  return {
    format: "llmkit-result/1",
    tool: "doctor",
    runId,
    rank: 0,
    worldSize: 1,
    startedAt,
    environment: ((await machine)?.data ?? {}) as Environment,
    cases: [],
    warnings: removal?.status === "ok" ? [] : [{ code: "scratch-left", message: left }],
    ...(error && { error }),
    checks,
  };
}

async function runChecks(
  entries: readonly Entry[],
  probe: (name: string, slow?: boolean) => Promise<Finding | undefined>,
  { onProgress, path }: DoctorOptions,
): Promise<Check[]> {
  const started = new Map<string, Promise<Check | undefined>>();
  const check = async (entry: Entry): Promise<Check | undefined> => {
    const needed = entry.needs === undefined ? undefined : await started.get(entry.needs);
    const finding: Finding | undefined =
      needed && needed.status !== "ok"
        ? { status: "unavailable", detail: `needs ${needed.name}`, fix: needed.fix }
        : await probe(entry.name, entry.slow);
    return finding && checkOf(entry, finding);
  };

  // First, so that a mistyped path costs no wait.
  const folder = entries.find(({ name }) => name === "path");
  if (folder) {
    const finding = await probe("path");
    if (finding?.data)
      throw new DoctorError("path", `must be a folder, but ${path ?? "."} ${finding.detail}`);
    started.set("path", Promise.resolve(finding && checkOf(folder, finding)));
  }
  const pending = entries.values();
  let done = 0;
  onProgress?.({ done, total: entries.length });
  const lanes = Array.from({ length: Math.min(MOST_AT_ONCE, usableCpus() + 1) }, async () => {
    for (const entry of pending) {
      if (!started.has(entry.name)) started.set(entry.name, check(entry));
      await started.get(entry.name);
      done++;
      onProgress?.({ done, total: entries.length });
    }
  });
  await Promise.all(lanes);
  return (await Promise.all(entries.map(({ name }) => started.get(name)))).flatMap((each) => each ?? []);
}

function checkOf({ name, group, usedBy, install, repair }: Entry, { status, detail, fix }: Finding): Check {
  return {
    name,
    group,
    status,
    detail: detail.length > DETAIL_LENGTH ? `${detail.slice(0, DETAIL_LENGTH)}...` : detail,
    usedBy,
    ...(status !== "ok" && { fix: fix ?? (status === "broken" ? repair : install) }),
  };
}

function verdictOf(checks: readonly Check[], required: readonly Entry[]): DoctorResult["error"] {
  const named = (status: Check["status"], among: readonly { name: string }[]): string =>
    checks
      .filter((check) => check.status === status && among.some(({ name }) => name === check.name))
      .map(({ name }) => name)
      .join(", ");
  const [broken, absent] = [named("broken", checks), named("unavailable", required)];
  const message = [broken && `broken: ${broken}`, absent && `required but unavailable: ${absent}`]
    .filter(Boolean)
    .join("; ");
  return message ? { code: "checks-failed", message } : undefined;
}

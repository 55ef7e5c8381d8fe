// Runs a serving benchmark, and saves it as SGLang's benchmark would: a table and a JSON line for each repeat.
import { engineBackends, findEngine } from "@llmkit/engines";
import {
  type BackendName,
  formatSglangTable,
  runServingBenchmark,
  type ServingBenchmarkOptions,
  toSglangRow,
} from "@llmkit/load";
import type { LoadSettings } from "../suite/schema.js";
import type { FileKind } from "./kind.js";
import { loadNames, readLoadTables } from "./load-table.js";

/** How long a request may go without a token. A cold engine may compile kernels for its first one. */
const REQUEST_TIMEOUT_MS = 600_000;

/** A suite's keys are bench-serving's flags, so each option is its key in camel case. */
export function toBenchmarkOptions(settings: LoadSettings): ServingBenchmarkOptions {
  const camelCase = (key: string): string => key.replace(/-(.)/g, (_, letter) => letter.toUpperCase());
  const options = Object.entries(settings).map(([key, value]) => [camelCase(key), value]);
  return { randomRangeRatio: 1, ...Object.fromEntries(options) };
}

export const load: FileKind<LoadSettings> = {
  async run(session, settings) {
    const { client, target, seed, repeat, nonce, signal, masker, onProgress } = session.setup;
    const document = await runServingBenchmark({
      backend: ownBackendOf(client.server.engine),
      ...toBenchmarkOptions(settings),
      ...target,
      seed,
      repeat,
      nonce,
      signal,
      timeoutMs: REQUEST_TIMEOUT_MS,
      onProgress(progress) {
        if (progress.phase === "measuring") onProgress(progress.doneInPart, progress.total);
      },
    });
    for (const result of document.cases.filter(({ metrics }) => metrics.duration_s)) {
      session.cases.push({ ...result, name: "" });
      for (const index of result.repeats.keys()) {
        const row = masker.maskData(toSglangRow(document, result, { repeat: index }));
        session.jsonl += `${JSON.stringify(row)}\n`;
        session.text += `${formatSglangTable(row).join("\n")}\n`;
      }
    }
    for (const warning of document.warnings) {
      session.warnings.push({ ...warning, case: "" });
      // Nearly every load of a suite is short, so this warning would only fill the files.
      if (warning.code === "few-samples") continue;
      session.print(`warning (${warning.code}): ${warning.message.replace(/\s+/g, " ")}`);
    }
    session.partialFailure = document.warnings.find(({ code }) => code === "failed-requests")?.message;
    signal.throwIfAborted();
    if (document.error) throw new Error(document.error.message);
  },

  read: readLoadTables,
  names: () => loadNames,
};

/**
 * The backend of the engine's own route, where a benchmark would by itself take another. That is so for the
 * simulator, which here stands in for an engine and should exercise that engine's route.
 */
function ownBackendOf(engineName: string | undefined): BackendName | undefined {
  const engine = findEngine(engineName);
  if (!engine?.benchmarkRoute) return undefined;
  const backends = Object.keys(engineBackends) as (keyof typeof engineBackends)[];
  return backends.find((backend) => engineBackends[backend] === engine.ownRoute);
}

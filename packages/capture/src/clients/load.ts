import {
  formatSglangTable,
  runServingBenchmark,
  type ServingBenchmarkOptions,
  toSglangRow,
} from "@llmkit/load";
import { percentile } from "@llmkit/stats";
import type { LoadSettings } from "../suite/schema.js";
import { duration, type Fact, type FactValue, type Kind, type Timing } from "./kind.js";
import { readOutput } from "./parse.js";

// A cold engine may compile kernels for its first request.
const STALL_MS = 600_000;

const counted = ["Successful requests", "Total input tokens", "Total generated tokens"];
const PRODUCED = "produced tokens";
const REROUTED = "route refused";

/** The result document's name for each timing in the table. */
const timingLabels = new Map([
  ["output_tokens_per_s", "Output token throughput (tok/s)"],
  ["requests_per_s", "Request throughput (req/s)"],
  ...Object.entries({ ttft: "TTFT", tpot: "TPOT", itl: "ITL", e2e: "E2E Latency" }).flatMap(([name, label]) =>
    Object.entries({ mean: "Mean", p50: "Median", p90: "P90", p95: "P95", p99: "P99" }).map(
      ([statistic, word]): [string, string] => [`${name}_${statistic}_ms`, `${word} ${label} (ms)`],
    ),
  ),
]);
const primary = ["output_tokens_per_s", "ttft_p50_ms", "tpot_p50_ms"];

export function toBenchmarkOptions(settings: LoadSettings): ServingBenchmarkOptions {
  const camel = (key: string): string => key.replace(/-(.)/g, (_, letter) => letter.toUpperCase());
  return {
    randomRangeRatio: 1,
    ...Object.fromEntries(Object.entries(settings).map(([key, value]) => [camel(key), value])),
  };
}

/** A serving benchmark, saved as SGLang's table and JSONL: one of each for a repeat. */
export const load: Kind<LoadSettings> = {
  async run(session, settings) {
    const { client, target, seed, repeat, nonce, signal, masker, onProgress } = session.setup;
    const document = await runServingBenchmark({
      // The simulator stands in for SGLang, whose own route is the one to exercise.
      backend: client.server.engine === "simulator" ? "sglang" : undefined,
      ...toBenchmarkOptions(settings),
      ...{ ...target, seed, repeat, nonce, signal, timeoutMs: STALL_MS },
      onProgress: (progress) => progress.phase === "measuring" && onProgress(progress.done, progress.total),
    });
    for (const result of document.cases.filter(({ metrics }) => metrics.duration_s)) {
      session.cases.push({ ...result, name: "" });
      for (const index of result.repeats.keys()) {
        const row = masker.maskData(toSglangRow(document, result, { repeat: index }));
        session.jsonl += `${JSON.stringify(row)}\n`;
        session.text += `${formatSglangTable(row).join("\n")}\n`;
      }
    }
    for (const warning of document.warnings.filter(({ code }) => code !== "few-samples")) {
      session.print(`warning (${warning.code}): ${warning.message.replace(/\s+/g, " ")}`);
    }
    session.warnings.push(...document.warnings.map((warning) => ({ ...warning, case: "" })));
    session.shortfall = document.warnings.find(({ code }) => code === "failed-requests")?.message;
    signal.throwIfAborted();
    if (document.error) throw new Error(document.error.message);
  },

  async read(path) {
    const text = await readOutput(path);
    const tables = text
      .split(/^(?=[ \t]*Successful requests:)/m)
      .filter((part) => /^\s*Successful requests:/.test(part))
      .map(parseTable);
    if (tables.length === 0) throw new Error("it has no result table");
    const missing = counted.find(
      (label) => label !== "Total input tokens" && tables.some((table) => !table.has(label)),
    );
    if (missing) throw new Error(`its table has no ${missing}`);

    // Repeats that agree read like one, so a check may repeat more often than its baseline did.
    const across = (of: (table: Table) => FactValue | undefined): FactValue => {
      const values = [...new Set(tables.map((table) => of(table) ?? "n/a"))];
      return values.length === 1 ? values[0] : tables.map(of).join(", ");
    };
    const facts = counted.map((label): [string, Fact] => {
      // SGLang's client counts shared-prefix prompts after encoding them again, which lengthens them.
      const isInexact = label === "Total input tokens" && path.endsWith("shared-prefix.txt");
      return [label, { value: across((table) => table.get(label)), needsSame: isInexact ? ["prompts"] : [] }];
    });
    facts.push([PRODUCED, { value: across(produced) }]);
    // The benchmark goes on with another route when the first one fails, and its counts can look the same there.
    if (/^warning \(route-refused\)/m.test(text)) facts.push([REROUTED, { value: true }]);
    const notes = Array.from(
      text.matchAll(/^warning \((client-bound|buffered|cache-hits)\): (.*)/gm),
      ([, code, message]) => ({ code, message }),
    );
    if (tables.some((table) => produced(table) !== true)) {
      return {
        facts,
        isEmpty: tables.some(hasNoTokens),
        notes: [
          {
            code: "no-tokens",
            message: "the benchmark produced few tokens or none, so its times mean nothing",
          },
        ],
      };
    }
    return { facts, timings: timingsOf(tables), notes };
  },

  names: () => ({ facts: [...counted, PRODUCED], timings: [...timingLabels.keys()] }),
};

type Table = Map<string, number>;

function parseTable(text: string): Table {
  const lines = text.matchAll(/^[ \t]*([A-Z][^:\n]{0,60}):[ \t]+(\d+(?:\.\d+)?)[ \t]*$/gm);
  return new Map(Array.from(lines, ([, label, value]) => [label, Number(value)]));
}

function hasNoTokens(table: Table): boolean {
  return table.get("Total generated tokens") === 0 || table.get("Total generated tokens (retokenized)") === 0;
}

/** SGLang's client counts an empty reply as a success, with the tokens that it asked for. */
function produced(table: Table): FactValue {
  const claimed = table.get("Total generated tokens") ?? 0;
  const seen = table.get("Total generated tokens (retokenized)") ?? claimed;
  if (hasNoTokens(table) || table.get("Mean TTFT (ms)") === 0) return false;
  return seen < claimed / 2 ? "under half" : true;
}

function timingsOf(tables: Table[]): [string, Timing][] {
  return [...timingLabels].flatMap(([name, label]): [string, Timing][] => {
    const values = tables.flatMap((table) => table.get(label) ?? []);
    if (values.length === 0) return [];
    const timing = duration(percentile(values, 50), primary.includes(name));
    const unit = name === "requests_per_s" ? "requests/s" : "tokens/s";
    return [[name, name.endsWith("_ms") ? timing : { ...timing, unit, better: "higher" }]];
  });
}

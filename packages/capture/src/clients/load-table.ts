// Reads the facts and timings in a load's file. The file has a table in the format of SGLang's benchmark for each
// repeat, whether llmkit or the Python kit wrote it. llmkit adds a line for each warning.
import type { FactValue, Severity, Warning } from "@llmkit/results";
import { percentile } from "@llmkit/stats";
import type { Fact, FileReading, Timing } from "./kind.js";
import { readOutput } from "./parse.js";

/** A table's figures, by their labels. */
type LoadTable = Map<string, number>;

const REQUESTS = "Successful requests";
const INPUT_TOKENS = "Total input tokens";
const OUTPUT_TOKENS = "Total generated tokens";
const RETOKENIZED_TOKENS = "Total generated tokens (retokenized)";
const PRODUCED_FACT = "produced tokens";
const REROUTED_FACT = "route refused";

const LATENCY_LABELS = { ttft: "TTFT", tpot: "TPOT", itl: "ITL", e2e: "E2E Latency" };
const STATISTIC_LABELS = { mean: "Mean", p50: "Median", p90: "P90", p95: "P95", p99: "P99" };
const PRIMARY_TIMINGS = ["output_tokens_per_s", "ttft_p50_ms", "tpot_p50_ms"];

interface TimingRow extends Pick<Timing, "unit" | "better"> {
  /** The timing's name in a result document. */
  name: string;
  label: string;
}

const TIMING_ROWS: TimingRow[] = [
  {
    name: "output_tokens_per_s",
    label: "Output token throughput (tok/s)",
    unit: "tokens/s",
    better: "higher",
  },
  { name: "requests_per_s", label: "Request throughput (req/s)", unit: "requests/s", better: "higher" },
  ...latencyRows(),
];

/** The warnings that a comparison repeats. Their lines hold no severity, so this says what each means for a check. */
const REPEATED_WARNINGS = new Map<string, Severity>([
  ["client-bound", "inconclusive"],
  ["buffered", "inconclusive"],
  ["server-shared", "inconclusive"],
  ["cache-hits", "note"],
]);

export const loadNames = {
  facts: [REQUESTS, INPUT_TOKENS, OUTPUT_TOKENS, PRODUCED_FACT],
  timings: TIMING_ROWS.map(({ name }) => name),
};

export async function readLoadTables(path: string): Promise<FileReading> {
  const text = await readOutput(path);
  const tables = parseTables(text);
  const facts = new Map<string, Fact>();
  for (const label of [REQUESTS, INPUT_TOKENS, OUTPUT_TOKENS]) {
    // SGLang's client counts shared-prefix prompts after encoding them again, which lengthens them.
    const differsInKit = label === INPUT_TOKENS && path.endsWith("shared-prefix.txt");
    const value = joinRepeats(tables.map((table) => table.get(label)));
    facts.set(label, { value, needsSame: differsInKit ? ["prompts"] : [] });
  }
  const produced = tables.map(producedTokens);
  facts.set(PRODUCED_FACT, { value: joinRepeats(produced) });
  // The benchmark goes on with another route when the first one fails, and its counts can look the same there.
  if (/^warning \(route-refused\)/m.test(text)) facts.set(REROUTED_FACT, { value: true });

  if (produced.every((value) => value === true)) {
    return { facts, timings: medianTimings(tables), warnings: parseWarnings(text) };
  }
  const message = "the benchmark produced few tokens or none, so its times mean nothing";
  return {
    facts,
    isEmpty: tables.some(hasNoTokens),
    warnings: [{ code: "no-tokens", severity: "inconclusive", message }],
  };
}

function latencyRows(): TimingRow[] {
  const rows: TimingRow[] = [];
  for (const [latency, latencyLabel] of Object.entries(LATENCY_LABELS)) {
    for (const [statistic, statisticLabel] of Object.entries(STATISTIC_LABELS)) {
      const label = `${statisticLabel} ${latencyLabel} (ms)`;
      rows.push({ name: `${latency}_${statistic}_ms`, label, unit: "ms", better: "lower" });
    }
  }
  return rows;
}

function parseTables(text: string): LoadTable[] {
  const tables = text
    .split(/^(?=[ \t]*Successful requests:)/m)
    .filter((part) => /^\s*Successful requests:/.test(part))
    .map(parseTable);
  if (tables.length === 0) throw new Error("it has no result table");
  const missing = [REQUESTS, OUTPUT_TOKENS].find((label) => tables.some((table) => !table.has(label)));
  if (missing) throw new Error(`its table has no ${missing}`);
  return tables;
}

function parseTable(text: string): LoadTable {
  const lines = text.matchAll(/^[ \t]*([A-Z][^:\n]{0,60}):[ \t]+(\d+(?:\.\d+)?)[ \t]*$/gm);
  return new Map(Array.from(lines, ([, label, value]) => [label, Number(value)]));
}

function parseWarnings(text: string): Warning[] {
  return [...text.matchAll(/^warning \(([\w-]+)\): (.*)/gm)].flatMap(([, code, message]) => {
    const severity = REPEATED_WARNINGS.get(code);
    return severity ? { code, severity, message } : [];
  });
}

/** Repeats that agree read like one, so a check may repeat more often than its baseline did. */
function joinRepeats(values: (FactValue | undefined)[]): FactValue {
  return new Set(values).size === 1 ? (values[0] ?? "n/a") : values.join(", ");
}

function hasNoTokens(table: LoadTable): boolean {
  return table.get(OUTPUT_TOKENS) === 0 || table.get(RETOKENIZED_TOKENS) === 0;
}

/** SGLang's client counts an empty reply as a success, with the tokens that it asked for. This sees through that. */
function producedTokens(table: LoadTable): FactValue {
  if (hasNoTokens(table) || table.get("Mean TTFT (ms)") === 0) return false;
  const claimed = table.get(OUTPUT_TOKENS) ?? 0;
  const seen = table.get(RETOKENIZED_TOKENS) ?? claimed;
  return seen < claimed / 2 ? "under half" : true;
}

function medianTimings(tables: LoadTable[]): Map<string, Timing> {
  const timings = new Map<string, Timing>();
  for (const { name, label, unit, better } of TIMING_ROWS) {
    const values = tables.flatMap((table) => table.get(label) ?? []);
    if (values.length === 0) continue;
    timings.set(name, {
      value: percentile(values, 50),
      unit,
      better,
      primary: PRIMARY_TIMINGS.includes(name),
    });
  }
  return timings;
}

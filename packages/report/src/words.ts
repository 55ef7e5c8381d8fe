import { formatBytes } from "@llmkit/core";
import type { Metric } from "@llmkit/results";
import type { RichCell } from "./model.js";

const whole = new Intl.NumberFormat("en-US", { maximumFractionDigits: 0 });
const ACRONYMS = /\b(ttft|tpot|itl|e2e|gpu|cpu|kv|iops)(s?)\b/g;
const LONGEST_TEXT = 2000;

/** Four significant digits, and all that come before the point. */
export function figure(value: number): string {
  const size = Math.abs(value);
  if (size >= 1e15 || (size > 0 && size < 1e-4)) return value.toExponential(2);
  return size >= 999.95 ? whole.format(value) : String(Number(value.toPrecision(4)));
}

export function numberCell(value: number | undefined, rest?: Partial<RichCell>): RichCell {
  return { text: value === undefined ? "n/a" : figure(value), isNumber: true, ...rest };
}

/** A change, with its sign. */
export function percent(change: number): string {
  if (change >= 100) return ">+9999%";
  const size = Math.abs(100 * change).toFixed(1);
  return `${change < 0 && size !== "0.0" ? "-" : "+"}${size}%`;
}

/** For sorting changes, with a halving as large as a doubling. One without a ratio, as from 0, is the largest. */
export function changeSize(change: number | undefined): number {
  return change === undefined || change <= -1 ? Number.MAX_VALUE : Math.abs(Math.log1p(change));
}

export function counted(count: number, noun: string): string {
  return `${figure(count)} ${noun}${count === 1 ? "" : "s"}`;
}

export function listed(names: readonly string[], most = 6): string {
  const rest = names.length - most;
  return names.slice(0, most).join("; ") + (rest > 0 ? `; and ${figure(rest)} more` : "");
}

export function timeText(ms: number): string {
  return new Date(ms).toISOString().slice(0, 16).replace("T", " ");
}

/** `ttft_p50_ms` is "TTFT p50", and `batchSize` is "Batch size". */
export function titleOf(name: string): string {
  const spaced = name
    .replace(/(?<=[a-z\d])[A-Z](?![A-Z])/g, (letter) => `_${letter.toLowerCase()}`)
    .replace(/(^|_)(tokens|gib|gb)_per_s(?=_|$)/, "$1throughput")
    .replace(/_per_s$|(?<!_per)_(ms|s|bytes)$/, "")
    .replaceAll("_", " ")
    .replace(ACRONYMS, (_, word, plural) => word.toUpperCase() + plural);
  return spaced.charAt(0).toUpperCase() + spaced.slice(1);
}

export function labelOf(name: string, { unit }: Pick<Metric, "unit">): string {
  const title = titleOf(name);
  return unit === "" || title.toLowerCase().split(" ").includes(unit.toLowerCase())
    ? title
    : `${title} (${unit})`;
}

export function isBytes(key: string): boolean {
  return /bytes$/i.test(key);
}

/** A param, a setting or a fact of the environment. */
export function valueText(key: string, value: unknown): string {
  if (typeof value === "number" && value >= 0 && isBytes(key)) return formatBytes(value);
  return typeof value === "string" ? value : (JSON.stringify(value) ?? "absent");
}

/** One line, without the characters that move the cursor or reverse the text around them. */
export function oneLine(text: string, longest = LONGEST_TEXT): string {
  const cut = text.length > longest ? `${text.slice(0, longest - 1)}…` : text;
  return cut
    .replace(/[\t-\r\u0085\u2028\u2029]+/g, " ")
    .replace(/[\p{Cc}\p{Cs}\u202a-\u202e\u2066-\u2069\ufffe\uffff]/gu, "\ufffd");
}

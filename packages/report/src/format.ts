// How a report writes numbers, times, names and lists.
import { formatBytes } from "@llmkit/core";
import type { Metric } from "@llmkit/results";
import type { RichCell } from "./outline-types.js";

const wholeNumberFormat = new Intl.NumberFormat("en-US", { maximumFractionDigits: 0 });
/** From here on, four significant digits leave no decimals. */
const MIN_WHOLE_FIGURE = 999.95;
const ACRONYMS = /\b(ttft|tpot|itl|e2e|gpu|cpu|kv|iops)(s?)\b/g;
/** A server's error message can be a whole web page. */
const MAX_TEXT_LENGTH = 2000;
/** These move the cursor, reverse the text around them, or are not characters at all. */
const UNSAFE_CHARACTERS = /[\p{Cc}\p{Cs}\u202a-\u202e\u2066-\u2069\ufffe\uffff]/gu;

/** Whether a number is too large or too small to be read without an exponent. */
export function needsExponent(value: number): boolean {
  const size = Math.abs(value);
  return size >= 1e15 || (size > 0 && size < 1e-4);
}

/** Gives four significant digits, or all the digits before the point if there are more. */
export function formatFigure(value: number): string {
  if (needsExponent(value)) return value.toExponential(2);
  if (Math.abs(value) >= MIN_WHOLE_FIGURE) return wholeNumberFormat.format(value);
  return String(Number(value.toPrecision(4)));
}

export function numberCell(value: number | undefined, rest?: Partial<RichCell>): RichCell {
  return { text: value === undefined ? "n/a" : formatFigure(value), isNumber: true, ...rest };
}

/** A relative change of 0.2 is "+20.0%". */
export function formatChange(change: number): string {
  if (change >= 100) return ">+9999%";
  const size = Math.abs(100 * change).toFixed(1);
  const sign = change < 0 && size !== "0.0" ? "-" : "+";
  return `${sign}${size}%`;
}

/** A difference of 2 is "+2". */
export function formatDifference(difference: number): string {
  return `${difference < 0 ? "" : "+"}${formatFigure(difference)}`;
}

/** A share of 0.9999 is "99.9%". It is rounded down, so that "100%" means all. */
export function formatShare(share: number): string {
  const roundingError = 1e-9;
  return `${Math.floor(1000 * share + roundingError) / 10}%`;
}

/** Ranks changes so that a halving is as large as a doubling. A change without a ratio, as from 0, is the largest. */
export function changeSize(change: number | undefined): number {
  return change === undefined || change <= -1 ? Number.MAX_VALUE : Math.abs(Math.log1p(change));
}

/** Such as "1 run" or "3 runs". */
export function formatCount(count: number, noun: string): string {
  return `${formatFigure(count)} ${noun}${count === 1 ? "" : "s"}`;
}

/** Such as "a; b; and 5 more". */
export function formatList(items: readonly string[], maxItems = 6): string {
  const list = items.slice(0, maxItems).join("; ");
  const leftOut = items.length - maxItems;
  return leftOut > 0 ? `${list}; and ${formatFigure(leftOut)} more` : list;
}

/** Joins the parts that are there, so that a caller can write an optional part as `condition && text`. */
export function joinPresent(parts: readonly (string | false | undefined)[], separator: string): string {
  return parts.filter(Boolean).join(separator);
}

/** Such as "2026-01-31 14:05", in UTC. */
export function formatTime(ms: number): string {
  return new Date(ms).toISOString().slice(0, "YYYY-MM-DDThh:mm".length).replace("T", " ");
}

/** `ttft_p50_ms` is "TTFT p50", `output_tokens_per_s` is "Output throughput", and `batchSize` is "Batch size". */
export function titleOf(name: string): string {
  const snakeCase = name.replace(/(?<=[a-z\d])[A-Z](?![A-Z])/g, (letter) => `_${letter.toLowerCase()}`);
  const withoutUnit = snakeCase
    .replace(/(^|_)(tokens|gib|gb)_per_s(?=_|$)/, "$1throughput")
    .replace(/_per_s$|(?<!_per)_(ms|s|bytes)$/, "");
  const words = withoutUnit
    .replaceAll("_", " ")
    .replace(ACRONYMS, (_, word, plural) => word.toUpperCase() + plural);
  return words.charAt(0).toUpperCase() + words.slice(1);
}

/** A title as it is written inside a sentence. An acronym keeps its capitals. */
export function inSentence(title: string): string {
  return title.replace(/^[A-Z](?![A-Z])/, (letter) => letter.toLowerCase());
}

/** A metric's title with its unit, such as "TTFT p50 (ms)", unless the title already names the unit. */
export function titleWithUnit(name: string, { unit }: Pick<Metric, "unit">): string {
  const title = titleOf(name);
  const namesUnit = title.toLowerCase().split(" ").includes(unit.toLowerCase());
  return unit === "" || namesUnit ? title : `${title} (${unit})`;
}

export function isBytesKey(key: string): boolean {
  return /bytes$/i.test(key);
}

/** Shows the value of a param, a setting or a fact of the environment. */
export function formatValue(key: string, value: unknown): string {
  if (typeof value === "number" && value >= 0 && isBytesKey(key)) return formatBytes(value);
  return typeof value === "string" ? value : (JSON.stringify(value) ?? "absent");
}

/** Puts text on one line, without unsafe characters. */
export function oneLine(text: string, maxLength = MAX_TEXT_LENGTH): string {
  const truncated = text.length > maxLength ? `${text.slice(0, maxLength - 1)}…` : text;
  return truncated.replace(/[\t-\r\u0085\u2028\u2029]+/g, " ").replace(UNSAFE_CHARACTERS, "\ufffd");
}

/** A command keeps its length, its tabs and its line ends, because what was left of it would still run. */
export function commandText(command: string): string {
  return command.replace(UNSAFE_CHARACTERS, (character) =>
    "\t\n".includes(character) ? character : "\ufffd",
  );
}

/** The relative change, or both figures where there is none because the first is 0. */
export function formatChangeOrFigures(change: number | undefined, before: number, after: number): string {
  return change === undefined
    ? `from ${formatFigure(before)} to ${formatFigure(after)}`
    : formatChange(change);
}

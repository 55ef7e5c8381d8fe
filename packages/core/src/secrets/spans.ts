import { MASK } from "./values.js";

/** Where a secret stands in a text. */
export interface Span {
  start: number;
  end: number;
  /** The secret as a program receives it, without the text's quoting. */
  value: string;
  /** Only its place makes it suspect, as with the value of an unknown header. */
  presumed?: boolean;
}

export function spanOf(text: string, start: number, end: number, presumed = false): Span {
  return { start, end, value: text.slice(start, end), presumed };
}

/** Turns spans of a part of a text into spans of the whole text. */
export function shift(spans: readonly Span[], offset: number): Span[] {
  return spans.map((span) => ({ ...span, start: span.start + offset, end: span.end + offset }));
}

/** Spans that overlap or touch become one mask. */
export function replaceSpans(text: string, spans: readonly Span[]): string {
  let masked = "";
  let copiedTo = -1;
  for (const { start, end } of spans.toSorted((a, b) => a.start - b.start)) {
    if (start > copiedTo) masked += text.slice(Math.max(0, copiedTo), start) + MASK;
    copiedTo = Math.max(copiedTo, end);
  }
  return masked + text.slice(Math.max(0, copiedTo));
}

// Helpers for the adapters' log readers.

/** The number in the first group of `pattern`, times `unit`. */
export function figureIn(line: string, pattern: RegExp, unit = 1): number | undefined {
  const text = pattern.exec(line)?.[1];
  return text === undefined ? undefined : parseDecimal(text) * unit;
}

/** Some locales write a decimal comma. */
export function parseDecimal(text: string): number {
  return Number(text.replace(",", "."));
}

// Each rank logs its own figure, and the fullest GPU decides. These two keep the worst figure so far.

export function minDefined(known: number | undefined, next: number | undefined): number | undefined {
  if (known === undefined || next === undefined) return known ?? next;
  return Math.min(known, next);
}

export function maxDefined(known: number | undefined, next: number | undefined): number | undefined {
  if (known === undefined || next === undefined) return known ?? next;
  return Math.max(known, next);
}

// Sizes in bytes: the units, and sizes as people type and read them.

export const KIB = 2 ** 10;
export const MIB = 2 ** 20;
export const GIB = 2 ** 30;
export const TIB = 2 ** 40;

const BINARY_UNITS = ["B", "KiB", "MiB", "GiB", "TiB", "PiB"];
const PREFIXES = "kmgtp";
const SIZE_PATTERN = /^\s*(\d+(?:_\d+)*\.?\d*|\.\d+)\s*(?:([kmgtp])(ib?|b|)|b|)\s*$/i;

/** A size for people to read, in binary units: `516 MiB`, `1.5 GiB`. */
export function formatBytes(bytes: number): string {
  const power = Math.min(BINARY_UNITS.length - 1, Math.floor(Math.log2(Math.max(1, bytes)) / 10));
  const value = bytes / KIB ** power;
  return `${Number(value.toFixed(value < 100 ? 1 : 0))} ${BINARY_UNITS[power]}`;
}

/** Gives bytes, or undefined if the text is no size. `16M` and `16MiB` are binary, and `16MB` is decimal. */
export function parseSize(text: string): number | undefined {
  const match = SIZE_PATTERN.exec(text);
  if (!match) return undefined;
  const [, digits, prefix, suffix] = match;
  const amount = Number(digits.replaceAll("_", ""));
  // A bare `1.5` is a size whose unit was forgotten, while `1.1 GiB` is meant and is rounded to whole bytes.
  if (!prefix) return Number.isSafeInteger(amount) ? amount : undefined;
  const base = suffix.toLowerCase() === "b" ? 1000 : KIB;
  const power = PREFIXES.indexOf(prefix.toLowerCase()) + 1;
  const bytes = Math.round(amount * base ** power);
  return Number.isSafeInteger(bytes) ? bytes : undefined;
}

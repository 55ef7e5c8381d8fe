/** Aligned columns: the first `textColumns` to the left, the rest to the right. */
export function formatTable(
  header: readonly string[],
  rows: readonly (readonly string[])[],
  textColumns = 1,
): string[] {
  const lines = [header, ...rows];
  const widths = header.map((_, column) => Math.max(...lines.map((line) => line[column].length)));
  const pad = (cell: string, column: number): string =>
    column < textColumns ? cell.padEnd(widths[column]) : cell.padStart(widths[column]);
  return lines.map((line) => line.map(pad).join("  ").trimEnd());
}

/** Fixed decimals, with more where those would show a small value as 0. `n/a` for an undefined metric. */
export function formatNumber(value: number | undefined, decimals = 2): string {
  if (value === undefined) return "n/a";
  const wouldLoseDigits = value !== 0 && decimals > 0 && Math.abs(value) < 10 ** (1 - decimals);
  return wouldLoseDigits ? value.toPrecision(2) : value.toFixed(decimals);
}

// Sets of small whole numbers, written as `0-3,8`.

/** Above any count of CPUs, layers or experts, and low enough that a mistyped range costs nothing. */
const LARGEST = 65_535;

/** One number or two with a dash between them. A leading zero is refused, since `1,024` is one number. */
const RANGE_PATTERN = /^\s*(0|[1-9]\d*)\s*(?:[-–]\s*(0|[1-9]\d*)\s*)?$/;

/** Sorted and without duplicates. Undefined if the text is no such list. */
export function parseRanges(text: string): number[] | undefined {
  const isMember = new Uint8Array(LARGEST + 1);
  let largest = 0;
  for (const item of text.replace(/,\s*$/, "").split(",")) {
    const match = RANGE_PATTERN.exec(item);
    if (!match) return undefined;
    const first = Number(match[1]);
    const last = Number(match[2] ?? first);
    if (first > last || last > LARGEST) return undefined;
    isMember.fill(1, first, last + 1);
    largest = Math.max(largest, last);
  }
  return [...isMember.subarray(0, largest + 1).keys()].filter((number) => isMember[number]);
}

/** Writes ascending numbers as `0-3,8`. */
export function formatRanges(sorted: readonly number[]): string {
  const runs: { first: number; last: number }[] = [];
  for (const number of sorted) {
    const run = runs.at(-1);
    if (run?.last === number - 1) run.last = number;
    else runs.push({ first: number, last: number });
  }
  return runs.map(({ first, last }) => (first === last ? first : `${first}-${last}`)).join(",");
}

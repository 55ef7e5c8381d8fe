// Sets of small whole numbers, written as `0-3,8`.

/** Above any count of CPUs, layers or experts, and low enough that a mistyped range costs nothing. */
const LARGEST = 65_535;

/** Sorted and without duplicates. Undefined if the text is no such list. */
export function parseRanges(text: string): number[] | undefined {
  const members = new Uint8Array(LARGEST + 1);
  let largest = 0;
  for (const item of text.replace(/,\s*$/, "").split(",")) {
    const [, from, to = from] = /^\s*(0|[1-9]\d*)\s*(?:[-–]\s*(0|[1-9]\d*)\s*)?$/.exec(item) ?? [];
    if (!(Number(from) <= Number(to) && Number(to) <= LARGEST)) return undefined;
    members.fill(1, Number(from), Number(to) + 1);
    largest = Math.max(largest, Number(to));
  }
  return [...members.subarray(0, largest + 1).keys()].filter((number) => members[number]);
}

/** `sorted` must rise. */
export function formatRanges(sorted: readonly number[]): string {
  const runs: [number, number][] = [];
  for (const number of sorted) {
    const last = runs.at(-1);
    if (last?.[1] === number - 1) last[1] = number;
    else runs.push([number, number]);
  }
  return runs.map(([from, to]) => (from === to ? from : `${from}-${to}`)).join(",");
}

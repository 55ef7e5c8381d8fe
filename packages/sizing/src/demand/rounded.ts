/** To the four digits that a plan's words and commands show. */
export function rounded(value: number): number {
  return Number(value.toPrecision(4));
}

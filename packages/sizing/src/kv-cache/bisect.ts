/** The smallest whole number above `failing` that passes, by bisection. `passing` passes, and so does all above the answer. */
export function smallestPassing(
  failing: number,
  passing: number,
  passes: (value: number) => boolean,
): number {
  let low = failing;
  let high = passing;
  while (high - low > 1) {
    const middle = Math.floor((low + high) / 2);
    if (passes(middle)) high = middle;
    else low = middle;
  }
  return high;
}

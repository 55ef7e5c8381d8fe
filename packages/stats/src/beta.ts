// The beta distribution, from which Student's t and the binomial both follow.

/** Stirling's series, after shifting the argument to where five terms reach double precision. */
function logGamma(x: number): number {
  let z = x;
  let shift = 1;
  for (; z < 15; z++) shift *= z;
  const r = 1 / (z * z);
  const series = (1 / 12 - r * (1 / 360 - r * (1 / 1260 - r * (1 / 1680 - r / 1188)))) / z;
  return (z - 0.5) * Math.log(z) - z + 0.5 * Math.log(2 * Math.PI) + series - Math.log(shift);
}

/** The continued fraction of DLMF 8.17.22, evaluated by Lentz's method. */
function betaFraction(x: number, a: number, b: number): number {
  const awayFromZero = (value: number): number => (Math.abs(value) < 1e-300 ? 1e-300 : value);
  let value = 1;
  let upper = 1;
  let lower = 0;
  for (let step = 1; step < 1e6; step++) {
    const m = step >> 1;
    const factor = step % 2 === 0 ? m * (b - m) : -(a + m) * (a + b + m);
    const term = (factor * x) / ((a + step - 1) * (a + step));
    lower = 1 / awayFromZero(1 + term * lower);
    upper = awayFromZero(1 + term / upper);
    value *= upper * lower;
    if (step % 2 === 1 && Math.abs(upper * lower - 1) < 1e-15) break;
  }
  return 1 / value;
}

/** P(X ≤ x) for X ~ Beta(a, b). */
export function betaCdf(x: number, a: number, b: number): number {
  if (x <= 0) return 0;
  if (x >= 1) return 1;
  const front = Math.exp(a * Math.log(x) + b * Math.log1p(-x) + logGamma(a + b) - logGamma(a) - logGamma(b));
  // The fraction converges quickly only on the near side of the mean.
  if (x < (a + 1) / (a + b + 2)) return (front * betaFraction(x, a, b)) / a;
  return 1 - (front * betaFraction(1 - x, b, a)) / b;
}

/** The x at which `betaCdf` reaches `probability`, by bisection down to neighbouring doubles. */
export function betaQuantile(probability: number, a: number, b: number): number {
  let low = 0;
  let high = 1;
  for (let middle = 0.5; middle > low && middle < high; middle = (low + high) / 2) {
    if (betaCdf(middle, a, b) < probability) low = middle;
    else high = middle;
  }
  return high;
}

/** P(|T| ≥ |t|) for Student's T. */
export function studentTails(t: number, freedom: number): number {
  return betaCdf(freedom / (freedom + t * t), freedom / 2, 0.5);
}

/** The t at which `studentTails` is `tails`. */
export function studentCritical(tails: number, freedom: number): number {
  const x = betaQuantile(tails, freedom / 2, 0.5);
  return Math.sqrt((freedom * (1 - x)) / x);
}

// The beta distribution, from which Student's t and the binomial both follow. Its CDF is the regularised incomplete
// beta function, computed from a continued fraction. Quantiles are found by bisection.

// From this argument up, five terms of Stirling's series reach double precision.
const STIRLING_FROM = 15;
// Lentz's method replaces a denominator of 0 with this.
const TINY = 1e-300;
// The fraction has converged once a step changes it by less than a few units in the last place.
const CONVERGED = 1e-15;
const MAX_STEPS = 1e6;

/** Stirling's series, after Γ(x + 1) = x Γ(x) has moved the argument to where the series is accurate. */
function logGamma(x: number): number {
  let z = x;
  let product = 1;
  while (z < STIRLING_FROM) {
    product *= z;
    z++;
  }
  const r = 1 / (z * z);
  const series = (1 / 12 - r * (1 / 360 - r * (1 / 1260 - r * (1 / 1680 - r / 1188)))) / z;
  return (z - 0.5) * Math.log(z) - z + 0.5 * Math.log(2 * Math.PI) + series - Math.log(product);
}

/** The continued fraction of DLMF 8.17.22, evaluated by Lentz's method. */
function betaFraction(x: number, a: number, b: number): number {
  let value = 1;
  let numeratorRatio = 1;
  let denominatorRatio = 0;
  for (let step = 1; step < MAX_STEPS; step++) {
    const m = Math.floor(step / 2);
    const isOdd = step % 2 === 1;
    const factor = isOdd ? -(a + m) * (a + b + m) : m * (b - m);
    const term = (factor * x) / ((a + step - 1) * (a + step));
    denominatorRatio = 1 / awayFromZero(1 + term * denominatorRatio);
    numeratorRatio = awayFromZero(1 + term / numeratorRatio);
    const change = numeratorRatio * denominatorRatio;
    value *= change;
    if (isOdd && Math.abs(change - 1) < CONVERGED) break;
  }
  return 1 / value;
}

function awayFromZero(value: number): number {
  return Math.abs(value) < TINY ? TINY : value;
}

/** P(X ≤ x) for X ~ Beta(a, b). */
export function betaCdf(x: number, a: number, b: number): number {
  if (x <= 0) return 0;
  if (x >= 1) return 1;
  const logPrefactor = a * Math.log(x) + b * Math.log1p(-x) + logGamma(a + b) - logGamma(a) - logGamma(b);
  const prefactor = Math.exp(logPrefactor);
  // The fraction converges quickly only below about the mean. Above it, the distribution is mirrored.
  if (x < (a + 1) / (a + b + 2)) return (prefactor * betaFraction(x, a, b)) / a;
  return 1 - (prefactor * betaFraction(1 - x, b, a)) / b;
}

/** The x at which `betaCdf` reaches `probability`, by bisection down to neighbouring doubles. */
export function betaQuantile(probability: number, a: number, b: number): number {
  let low = 0;
  let high = 1;
  let middle = 0.5;
  while (middle > low && middle < high) {
    if (betaCdf(middle, a, b) < probability) low = middle;
    else high = middle;
    middle = (low + high) / 2;
  }
  return high;
}

/** P(|T| ≥ |t|) for Student's T. */
export function studentTails(t: number, degreesOfFreedom: number): number {
  return betaCdf(degreesOfFreedom / (degreesOfFreedom + t * t), degreesOfFreedom / 2, 0.5);
}

/** The t at which `studentTails` is `alpha`. */
export function studentCritical(alpha: number, degreesOfFreedom: number): number {
  const x = betaQuantile(alpha, degreesOfFreedom / 2, 0.5);
  return Math.sqrt((degreesOfFreedom * (1 - x)) / x);
}

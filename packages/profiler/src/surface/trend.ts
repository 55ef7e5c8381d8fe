// The physics of a step: a fixed part, one for each request and one for each cached token. An MoE model has a
// fourth, which rises steeply over the first requests and levels off once every expert is read.

export interface Place {
  batch: number;
  context: number;
}

export type Known = Place & { itlMs: number };

/** The batches at which the fourth part may reach 63%: the experts over top-k. */
const SATURATIONS = Array.from({ length: 25 }, (_, at) => 2 ** (1 + at / 4));
/** It must leave at most this share of the squared error, which fitting noise does not achieve. */
const LEFT_BY_SATURATION = 0.25;
const FEWEST_FOR_SATURATION = 7;

export interface Trend {
  /** Each from 0 to 1 over the span. */
  partsAt(place: Place): number[];
  /** In ms, for each part. */
  sizes: number[];
}

export function fitTrend(known: readonly Known[], span: readonly Place[]): Trend {
  const mostOf = (of: (place: Place) => number): number =>
    span.reduce((most, place) => Math.max(most, of(place)), 1);
  const [batches, tokens] = [mostOf(({ batch }) => batch), mostOf(({ batch, context }) => batch * context)];
  const fitWith = (saturation?: number): Trend & { error: number } => {
    const partsAt = ({ batch, context }: Place): number[] => [
      ...[1, batch / batches, (batch * context) / tokens],
      ...(saturation ? [1 - Math.exp(-batch / saturation)] : []),
    ];
    const rows = known.map((point) => partsAt(point).map((part) => part / point.itlMs));
    const sizes = positiveFit(rows);
    return { partsAt, sizes, error: rows.reduce((sum, row) => sum + (1 - dot(row, sizes)) ** 2, 0) };
  };
  const dense = fitWith();
  if (known.length < FEWEST_FOR_SATURATION) return dense;
  const sparse = SATURATIONS.map(fitWith).reduce((best, fit) => (fit.error < best.error ? fit : best));
  return sparse.error < LEFT_BY_SATURATION * dense.error ? sparse : dense;
}

/** The weights, none below 0, with which each row comes nearest to 1. By coordinate descent. */
function positiveFit(rows: number[][]): number[] {
  const columns = rows[0].map((_, at) => rows.map((row) => row[at]));
  const products = columns.map((a) => columns.map((b) => dot(a, b)));
  const sums = columns.map((column) => column.reduce((sum, value) => sum + value));
  const weights = columns.map(() => 0);
  for (let round = 0; round < 4000; round++) {
    const at = round % weights.length;
    weights[at] = Math.max(0, weights[at] + (sums[at] - dot(products[at], weights)) / products[at][at]);
  }
  return weights;
}

export function dot(a: readonly number[], b: readonly number[]): number {
  return a.reduce((sum, value, index) => sum + value * b[index], 0);
}

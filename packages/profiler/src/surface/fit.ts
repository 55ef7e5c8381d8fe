// ITL over batch and context, as a Gaussian process: the trend, a smooth term for what that leaves, and noise.
import { inverse, Matrix } from "ml-matrix";
import { dot, fitTrend, type Known, type Place } from "./trend.js";

/** More would cost seconds, and add nothing to a smooth surface. */
const MOST_POINTS = 150;
/** The smooth term's reach as a share of each axis, and its size and the noise's as shares of the ITL. */
const REACHES = [0.35, 0.8];
const SHAPES = [
  { bend: 0.003, noise: 0.003 },
  { bend: 0.01, noise: 0.04 },
  { bend: 0.08, noise: 0.04 },
  { bend: 0.2, noise: 0.04 },
  { bend: 0.1, noise: 0.005 },
];
/** Wide enough to leave the trend to the points. */
const TREND_VARIANCE = 100;

export interface Surface {
  itlAt(place: Place): number;
  /** The standard deviation there, as a share of the ITL. */
  doubtAt(place: Place): number;
  /** The root mean square of each point's error when the others predict it, as a share. */
  leaveOneOutError: number;
}

/** `span` holds the places that it will be asked about. */
export function fitSurface(all: readonly Known[], span: readonly Place[] = all): Surface {
  const stride = Math.max(1, all.length / MOST_POINTS);
  const known = Array.from(
    { length: Math.min(all.length, MOST_POINTS) },
    (_, index) => all[Math.floor(index * stride)],
  );
  const describe = describerOf(known, span);
  const sites = known.map(describe);
  const heights = known.map(({ itlMs }, index) => itlMs / sites[index].scale);

  const fits = REACHES.flatMap((reach) => SHAPES.map((shape) => ({ reach, ...shape }))).map(
    ({ reach, bend, noise }) => {
      const kernel = (a: Site, b: Site): number =>
        TREND_VARIANCE * dot(a.trend, b.trend) +
        bend ** 2 * Math.exp(-squaredDistance(a.position, b.position) / (2 * reach ** 2));
      const precision = inverse(
        new Matrix(sites.map((a, i) => sites.map((b, j) => kernel(a, b) + (i === j ? noise ** 2 : 0)))),
      ).to2DArray();
      const weights = precision.map((row) => dot(row, heights));
      const misses = weights.map((weight, i) => weight / precision[i][i]);
      // How likely each point is given the others, which weighs both the miss and the doubt.
      const surprise = misses.reduce(
        (sum, miss, i) => sum + miss ** 2 * precision[i][i] - Math.log(precision[i][i]),
        0,
      );
      return { kernel, precision, weights, misses, surprise };
    },
  );
  const { kernel, precision, weights, misses } = fits.reduce((best, fit) =>
    fit.surprise < best.surprise ? fit : best,
  );

  const floor = 0.5 * Math.min(...known.map(({ itlMs }) => itlMs));
  return {
    itlAt(place) {
      const site = describe(place);
      return Math.max(
        floor,
        site.scale *
          dot(
            sites.map((other) => kernel(site, other)),
            weights,
          ),
      );
    },
    doubtAt(place) {
      const site = describe(place);
      const shared = sites.map((other) => kernel(site, other));
      return Math.sqrt(
        Math.max(
          0,
          kernel(site, site) -
            dot(
              shared,
              precision.map((row) => dot(row, shared)),
            ),
        ),
      );
    },
    leaveOneOutError: Math.sqrt(
      misses.reduce((sum, miss, i) => sum + (miss / heights[i]) ** 2, 0) / misses.length,
    ),
  };
}

interface Site {
  /** A first guess at the ITL. Dividing by it makes every error a relative one. */
  scale: number;
  trend: number[];
  position: number[];
}

function describerOf(known: readonly Known[], span: readonly Place[]): (place: Place) => Site {
  const { partsAt, sizes } = fitTrend(known, span);
  const floor = 0.5 * Math.min(...known.map(({ itlMs }) => itlMs));
  const most = Math.max(...known.map(({ itlMs }) => itlMs));
  return (place) => {
    const own = partsAt(place);
    const scale = Math.max(floor, dot(own, sizes));
    // Square roots, since kernels change most over the first few requests.
    return {
      scale,
      trend: own.map((part) => (part * most) / scale),
      position: own.slice(1, 3).map(Math.sqrt),
    };
  };
}

function squaredDistance(a: readonly number[], b: readonly number[]): number {
  return a.reduce((sum, value, index) => sum + (value - b[index]) ** 2, 0);
}

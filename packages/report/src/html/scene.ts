// Runs in Node for the first view, and in the page for each later one, so it imports only types.
import type { Point, SurfaceMesh } from "@llmkit/charts";

/** Its labels and hints are already escaped. */
export interface Scene extends SurfaceMesh {
  labels: string[];
  hints: string[];
}

/** In radians: about the upright axis, and down from the horizon. */
export interface View {
  turn: number;
  tilt: number;
}

export const FIRST_VIEW: View = { turn: 0.7, tilt: 0.4 };
export const SCENE_BOX = "0 0 440 370";

const [CENTRE_X, CENTRE_Y, SIZE, HEIGHT] = [240, 178, 215, 0.85];

export function drawScene({ ticks, points, facets, labels, hints }: Scene, { turn, tilt }: View): string {
  const [cos, sin] = [Math.cos(turn), Math.sin(turn)];
  const project = ([x, y, z]: Point): [across: number, down: number, depth: number] => {
    const away = (x - 0.5) * sin + (y - 0.5) * cos;
    const rise = (z - 0.5) * HEIGHT;
    return [
      CENTRE_X + SIZE * ((x - 0.5) * cos - (y - 0.5) * sin),
      CENTRE_Y - SIZE * 0.92 * (rise * Math.cos(tilt) + away * Math.sin(tilt)),
      away * Math.cos(tilt) - rise * Math.sin(tilt),
    ];
  };
  const pairs = (corners: Point[]): string =>
    corners
      .map((corner) =>
        project(corner)
          .slice(0, 2)
          .map((value) => value.toFixed(1)),
      )
      .join(" ");
  const grid = (...corners: Point[]): string => `<polyline class="grid" points="${pairs(corners)}"/>`;
  const text = (point: Point, content: string, more = "", [dx, dy] = [0, 0], degrees = 0): string => {
    const [across, down] = project(point);
    return `<text ${more} dy=".35em" transform="translate(${(across + dx).toFixed(1)} ${(down + dy).toFixed(1)}) rotate(${degrees.toFixed(1)})">${content}</text>`;
  };

  // The walls stand at the back, and the labels on the edges in front.
  const [farX, farY] = [Number(sin > 0), Number(cos > 0)];
  const left = [0, 1]
    .flatMap((x) => [0, 1].map((y): Point => [x, y, 0]))
    .sort((a, b) => project(a)[0] - project(b)[0])[0];
  const edge = (axis: 0 | 1, on: (at: number, out: number) => Point): string[] => {
    const [[x0, y0], [x1, y1], [x2, y2]] = [on(0, 0), on(1, 0), on(0, 1)].map(project);
    const length = Math.hypot(x1 - x0, y1 - y0);
    // Seen end on, the labels would pile up.
    if (length < 0.4 * SIZE) return [];
    const side = Math.sign((x2 - x0) * (y0 - y1) + (y2 - y0) * (x1 - x0));
    const off = (by: number): [number, number] => [
      (by * side * (y0 - y1)) / length,
      (by * side * (x1 - x0)) / length,
    ];
    const anchor = Math.abs(off(1)[0]) < 0.2 ? "" : `class="${off(1)[0] > 0 ? "start" : "end"}"`;
    return [
      ...ticks[axis].flatMap(({ at, label }, index, { length }) =>
        length > 6 && index % 2 === 1 ? [] : text(on(at, 0), label, anchor, off(13)),
      ),
      text(
        on(0.5, 0),
        labels[axis],
        'class="label"',
        off(40 + 26 * Math.abs(off(1)[0])),
        (180 / Math.PI) * Math.atan((y1 - y0) / (x1 - x0)),
      ),
    ];
  };
  const frame = [
    ...ticks[0].map(({ at }) => grid([at, 1 - farY, 0], [at, farY, 0], [at, farY, 1])),
    ...ticks[1].map(({ at }) => grid([1 - farX, at, 0], [farX, at, 0], [farX, at, 1])),
    ...ticks[2].map(({ at }) => grid([1 - farX, farY, at], [farX, farY, at], [farX, 1 - farY, at])),
    ...edge(0, (at, out) => [at, farY ? -out : 1 + out, 0]),
    ...edge(1, (at, out) => [farX ? -out : 1 + out, at, 0]),
    ...(tilt < 1.15
      ? ticks[2].map(({ at, label }) => text([left[0], left[1], at], label, 'class="end"', [-7, -4]))
      : []),
    text([left[0], left[1], 0.5], labels[2], 'class="label"', [-62, 0], -90),
  ];

  const depthOf = (corners: Point[]): number =>
    corners.reduce((sum, corner) => sum + project(corner)[2], 0) / corners.length;
  const surface = facets
    .map(({ corners, colour }) => ({ corners, colour, depth: depthOf(corners) }))
    .sort((a, b) => b.depth - a.depth)
    .map(
      ({ corners, colour }) => `<polygon points="${pairs(corners)}" fill="${colour}" stroke="${colour}"/>`,
    );
  const dots = points
    .map(project)
    .map(
      ([across, down], at) =>
        `<circle cx="${across.toFixed(1)}" cy="${down.toFixed(1)}" r="2.5"><title>${hints[at]}</title></circle>`,
    );
  return [...frame, ...surface, ...dots].join("");
}

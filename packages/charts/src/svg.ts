export type Position = readonly [x: number, y: number];

export const [WIDTH, HEIGHT]: Position = [1000, 760];
export const colours = { ink: "#222", faint: "#666", grid: "#d5d5d5", mark: "#d62728", line: "#31688e" };

const LONGEST_HEADING = 100;

export interface Heading {
  title: string;
  /** Such as where the figures come from. */
  subtitle?: string;
}

const short = (value: number): string => String(Math.round(100 * value) / 100);
const listed = (positions: readonly Position[]): string =>
  positions.map((each) => each.map(short).join()).join(" ");

function escaped(text: string): string {
  return text
    .replace(/[\p{Cc}\p{Cs}\ufffe\uffff]/gu, " ")
    .replace(/[<>&]/g, (mark) => `&#${mark.charCodeAt(0)};`);
}

export function text(
  [x, y]: Position,
  content: string,
  { size = 14, anchor = "middle", turn = 0, fill = colours.ink } = {},
): string {
  const place = `translate(${short(x)} ${short(y)}) rotate(${short(turn)})`;
  return `<text transform="${place}" dy=".35em" font-size="${size}" text-anchor="${anchor}" fill="${fill}">${escaped(content)}</text>`;
}

export function line(positions: readonly Position[], stroke: string, width = 1): string {
  return `<polyline points="${listed(positions)}" fill="none" stroke="${stroke}" stroke-width="${width}"/>`;
}

/** The stroke closes the hairline gaps between neighbours. */
export function facet(positions: readonly Position[], fill: string): string {
  return `<polygon points="${listed(positions)}" fill="${fill}" stroke="${fill}" stroke-width=".7" stroke-linejoin="round"/>`;
}

export function dot([x, y]: Position): string {
  return `<circle cx="${short(x)}" cy="${short(y)}" r="4.5" fill="${colours.mark}" stroke="#fff"/>`;
}

export function page({ title, subtitle = "" }: Heading, parts: readonly string[]): string {
  const cut = (whole: string): string =>
    whole.length > LONGEST_HEADING ? `${whole.slice(0, LONGEST_HEADING - 1)}…` : whole;
  return [
    `<svg xmlns="http://www.w3.org/2000/svg" width="${WIDTH}" height="${HEIGHT}" viewBox="0 0 ${WIDTH} ${HEIGHT}" font-family="DejaVu Sans, sans-serif" role="img">`,
    `<title>${escaped(title)}</title>`,
    `<rect width="${WIDTH}" height="${HEIGHT}" fill="#fff"/>`,
    text([WIDTH / 2, 30], cut(title), { size: 22 }),
    text([WIDTH / 2, 58], cut(subtitle), { size: 15, fill: colours.faint }),
    ...parts,
    "</svg>\n",
  ].join("\n");
}

// The SVG elements that the charts are made of, and the page around a chart.

/** In pixels from the page's top left corner. */
export interface Position {
  x: number;
  y: number;
}

export const PAGE_WIDTH = 1000;
export const PAGE_HEIGHT = 760;
export const TEXT_SIZE = 14;
export const AXIS_LABEL_SIZE = 16;
export const COLOURS = { ink: "#222", faint: "#666", grid: "#d5d5d5", dot: "#d62728", line: "#31688e" };

const MAX_HEADING_LENGTH = 100;

export interface Heading {
  title: string;
  /** Such as where the figures come from. */
  subtitle?: string;
}

/** Two decimals are finer than a screen can show. */
export function formatCoordinate(value: number): string {
  return String(Math.round(100 * value) / 100);
}

/** Also turns the characters that XML forbids into spaces. */
export function escapeText(text: string): string {
  return text
    .replace(/[\p{Cc}\p{Cs}\ufffe\uffff]/gu, " ")
    .replace(/[&<>"']/g, (character) => `&#${character.charCodeAt(0)};`);
}

export function truncate(text: string, maxLength: number): string {
  return text.length > maxLength ? `${text.slice(0, maxLength - 1)}…` : text;
}

export function text(
  { x, y }: Position,
  content: string,
  { size = TEXT_SIZE, anchor = "middle", degrees = 0, fill = COLOURS.ink } = {},
): string {
  const transform = `translate(${formatCoordinate(x)} ${formatCoordinate(y)}) rotate(${formatCoordinate(degrees)})`;
  return `<text transform="${transform}" dy=".35em" font-size="${size}" text-anchor="${anchor}" fill="${fill}">${escapeText(content)}</text>`;
}

export function polyline(positions: readonly Position[], stroke: string): string {
  return `<polyline points="${formatPoints(positions)}" fill="none" stroke="${stroke}" stroke-width="1"/>`;
}

/** The stroke closes the hairline gaps between neighbouring polygons. */
export function polygon(positions: readonly Position[], fill: string): string {
  return `<polygon points="${formatPoints(positions)}" fill="${fill}" stroke="${fill}" stroke-width=".7" stroke-linejoin="round"/>`;
}

export function dot({ x, y }: Position): string {
  return `<circle cx="${formatCoordinate(x)}" cy="${formatCoordinate(y)}" r="4.5" fill="${COLOURS.dot}" stroke="#fff"/>`;
}

/** A whole SVG document: a white page with a heading, and then `elements`. */
export function page({ title, subtitle = "" }: Heading, elements: readonly string[]): string {
  const centre = PAGE_WIDTH / 2;
  return [
    `<svg xmlns="http://www.w3.org/2000/svg" width="${PAGE_WIDTH}" height="${PAGE_HEIGHT}" viewBox="0 0 ${PAGE_WIDTH} ${PAGE_HEIGHT}" font-family="DejaVu Sans, sans-serif" role="img">`,
    `<title>${escapeText(title)}</title>`,
    `<rect width="${PAGE_WIDTH}" height="${PAGE_HEIGHT}" fill="#fff"/>`,
    text({ x: centre, y: 30 }, truncate(title, MAX_HEADING_LENGTH), { size: 22 }),
    text({ x: centre, y: 58 }, truncate(subtitle, MAX_HEADING_LENGTH), { size: 15, fill: COLOURS.faint }),
    ...elements,
    "</svg>\n",
  ].join("\n");
}

function formatPoints(positions: readonly Position[]): string {
  return positions.map(({ x, y }) => `${formatCoordinate(x)},${formatCoordinate(y)}`).join(" ");
}

import { oneLine } from "../words.js";

/** Text that is already HTML. Whatever else goes into `html` is escaped. */
export class Markup {
  constructor(readonly text: string) {}
}

export type Content = Markup | string | number | false | undefined | Content[];

/** Attributes must be in double quotes. */
export function html(parts: TemplateStringsArray, ...values: Content[]): Markup {
  return new Markup(parts.reduce((text, part, at) => text + textOf(values[at - 1]) + part));
}

export function escaped(text: string): string {
  return text.replace(/[&<>"']/g, (mark) => `&#${mark.charCodeAt(0)};`);
}

function textOf(content: Content): string {
  if (content instanceof Markup) return content.text;
  if (Array.isArray(content)) return content.map(textOf).join("");
  if (typeof content === "number") return String(Math.round(100 * content) / 100);
  return content ? escaped(oneLine(content)) : "";
}

export function badges(sources: readonly string[]): Markup {
  return html`${sources.map((source) => html` <span class="source ${source === "measured" ? "" : "unreal"}">${source}</span>`)}`;
}

// A template tag that escapes whatever is put into it, so that no text from a result can become markup.
import { oneLine } from "../format.js";
import { escapeHtml } from "./escape.js";

/** Text that is already HTML. */
export class Markup {
  constructor(readonly text: string) {}
}

/** `false` and `undefined` give nothing, so an optional part can be written as `condition && part`. */
export type Content = Markup | string | number | false | undefined | Content[];

/** The template's attributes must be in double quotes. */
export function html(parts: TemplateStringsArray, ...values: Content[]): Markup {
  let text = parts[0];
  for (const [at, value] of values.entries()) text += toHtmlText(value) + parts[at + 1];
  return new Markup(text);
}

function toHtmlText(content: Content): string {
  if (content instanceof Markup) return content.text;
  if (Array.isArray(content)) return content.map(toHtmlText).join("");
  // A number is a coordinate, and two decimals are finer than a screen can show.
  if (typeof content === "number") return String(Math.round(100 * content) / 100);
  return content ? escapeHtml(oneLine(content)) : "";
}

/** The badges that say whether figures are measured, simulated or estimated. */
export function sourceBadges(sources: readonly string[]): Markup[] {
  return sources.map(
    (source) => html` <span class="source ${source !== "measured" && "unreal"}">${source}</span>`,
  );
}

/** A value as an attribute's JSON. Text that is put into the `html` tag would be truncated. */
export function jsonAttribute(value: unknown): Markup {
  return new Markup(escapeHtml(JSON.stringify(value)));
}

// Finds the examples in a README. docs/development.md describes the fences.

export interface Example {
  language: "js" | "sh";
  code: string;
  /** Of the opening fence, counted from 1. */
  line: number;
  /** The `text` block that follows the code. */
  output?: { text: string; varies: boolean };
}

const fence = /^( *)(`{3,})([^`\n]*)\n([\s\S]*?)^ *\2 *$/gm;
/** A block under one of these names would look like an example and never run. */
const lookalikes = /^(bash|shell|console|javascript|mjs|ts|typescript)$/;

/** The blocks that must run. Throws for a fence that is probably mistyped. */
export function findExamples(markdown: string): Example[] {
  const source = markdown.replaceAll("\r\n", "\n");
  const blocks = [...source.matchAll(fence)].map((match) => {
    const [whole, indent, , info, body] = match;
    const [language, ...marks] = info.trim().split(/\s+/);
    const text = body.replace(new RegExp(`^${indent}`, "gm"), "");
    return { language, mark: marks.join(" "), text, start: match.index, end: match.index + whole.length };
  });

  return blocks.flatMap(({ language, mark, text, start, end }, at) => {
    const line = source.slice(0, start).split("\n").length;
    if (mark !== "" && mark !== (language === "text" ? "varies" : "manual")) {
      throw new Error(`line ${line}: a ${language} block cannot be marked "${mark}"`);
    }
    if (mark === "manual") return [];
    if (lookalikes.test(language)) throw new Error(`line ${line}: write js or sh, or "${language} manual"`);
    if (language !== "js" && language !== "sh") return [];

    const next = blocks[at + 1];
    const isOutput = next?.language === "text" && source.slice(end, next.start).trim() === "";
    const output = isOutput ? { text: next.text, varies: next.mark === "varies" } : undefined;
    return [{ language, code: text, line, output }];
  });
}

/** Whether `printed` is what a README shows, in which `…` stands for any text. */
export function matchesOutput(printed: string, { text, varies }: NonNullable<Example["output"]>): boolean {
  const whole = varies ? withoutFigures(printed) : printed;
  const expected = varies ? withoutFigures(text) : text;
  const [first, ...rest] = expected.split("…");
  const last = rest.pop();
  if (last === undefined) return whole === first;

  let from = first.length;
  for (const piece of rest) {
    const found = whole.indexOf(piece, from);
    if (found < 0) return false;
    from = found + piece.length;
  }
  return whole.startsWith(first) && whole.slice(from).endsWith(last);
}

/** Turns every number into 0, and drops the padding that depends on a number's width. */
function withoutFigures(text: string): string {
  return text
    .replace(/[-+]?\d+([,.]\d+)*(e[-+]?\d+)?/g, "0")
    .replace(/ +/g, " ")
    .replace(/^ | $/gm, "");
}

import { createHash } from "node:crypto";
import { readFile } from "node:fs/promises";
import type { Outline, Section } from "../model.js";
import { blockHtml } from "./blocks.js";
import { html, Markup } from "./markup.js";
import { STYLE } from "./style.js";

export async function toHtml(
  { title, subtitle, status, sections }: Outline,
  scriptFile: URL,
): Promise<string> {
  const hasSurface = sections.some(({ id }) => id === "surface");
  const script = hasSurface && (await readFile(scriptFile, "utf8"));
  const hash = (text: string): string => `'sha256-${createHash("sha256").update(text).digest("base64")}'`;
  // Nothing loads, and only these two texts apply, even if a result's text were to get past the escaping.
  const policy = [
    ...["default-src 'none'", "base-uri 'none'", "form-action 'none'", "img-src data:"],
    `style-src ${hash(STYLE)}`,
    script && `script-src ${hash(script)}`,
  ];
  return html`<!doctype html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="${new Markup(policy.filter(Boolean).join("; "))}">
<meta name="viewport" content="width=device-width, initial-scale=1">
<link rel="icon" href="data:,">
<title>${title}</title>
<style>${new Markup(STYLE)}</style>
</head>
<body>
<header><h1>${title}</h1><p class="note">${subtitle}</p><p class="status ${status.tone}">${status.text}</p></header>
<nav aria-label="Sections">${sections.map(({ id, title }) => html`<a href="#${id}">${title}</a>`)}</nav>
<main>${sections.map(sectionHtml)}</main>
${script && html`<script type="module">${new Markup(script)}</script>`}
</body>
</html>
`.text;
}

function sectionHtml({ id, title, intro, groups }: Section): Markup {
  return html`
<section id="${id}"><h2>${title}</h2>${intro && html`<p class="note">${intro}</p>`}${groups.map(
    ({ title, blocks }) => html`
${title && html`<h3 class="group">${title}</h3>`}<div class="blocks ${blocks.filter(({ kind }) => kind === "plot").length === 4 && "pairs"}">${blocks.map(blockHtml)}</div>`,
  )}</section>`;
}

// Writes an outline as one HTML page that holds its own style and script, and loads nothing.
import { createHash } from "node:crypto";
import { readFile } from "node:fs/promises";
import type { BlockGroup, Outline, Section } from "../outline-types.js";
import { blockHtml } from "./blocks.js";
import { html, Markup, noteParagraph } from "./markup.js";
import { STYLE } from "./style.js";

export async function toHtml(
  { title, subtitle, status, sections }: Outline,
  scriptFile: URL,
): Promise<string> {
  // The script only turns surfaces, so a page without one has no script.
  const hasSurface = sections.some(({ id }) => id === "surface");
  const script = hasSurface ? await readFile(scriptFile, "utf8") : undefined;
  const links = sections.map((section) => html`<a href="#${section.id}">${section.title}</a>`);
  return html`<!doctype html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="${new Markup(securityPolicy(script))}">
<meta name="viewport" content="width=device-width, initial-scale=1">
<link rel="icon" href="data:,">
<title>${title}</title>
<style>${new Markup(STYLE)}</style>
</head>
<body>
<header><h1>${title}</h1><p class="note">${subtitle}</p><p class="status ${status.tone}">${status.text}</p></header>
<nav aria-label="Sections">${links}</nav>
<main>${sections.map(sectionHtml)}</main>
${script && html`<script type="module">${new Markup(script)}</script>`}
</body>
</html>
`.text;
}

/** Lets nothing load, and only our own style and script apply, even if a result's text got past the escaping. */
function securityPolicy(script: string | undefined): string {
  const directives = [
    "default-src 'none'",
    "base-uri 'none'",
    "form-action 'none'",
    "img-src data:",
    `style-src ${hashSource(STYLE)}`,
  ];
  if (script) directives.push(`script-src ${hashSource(script)}`);
  return directives.join("; ");
}

function hashSource(text: string): string {
  return `'sha256-${createHash("sha256").update(text).digest("base64")}'`;
}

function sectionHtml({ id, title, intro, groups }: Section): Markup {
  return html`\n<section id="${id}"><h2>${title}</h2>${noteParagraph(intro)}${groups.map(groupHtml)}</section>`;
}

function groupHtml({ title, blocks }: BlockGroup): Markup {
  const heading = title && html`<h3 class="group">${title}</h3>`;
  // A row holds three plots, so four would leave one alone. They are laid out two by two.
  const hasFourPlots = blocks.filter(({ kind }) => kind === "plot").length === 4;
  return html`\n${heading}<div class="blocks ${hasFourPlots && "pairs"}">${blocks.map(blockHtml)}</div>`;
}

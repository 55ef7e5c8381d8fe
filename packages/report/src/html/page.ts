// Writes an outline as one HTML page that holds its own style and script, and loads nothing.
import { createHash } from "node:crypto";
import { readFile } from "node:fs/promises";
import type { BlockGroup, Outline, Section } from "../outline-types.js";
import { blockHtml } from "./blocks.js";
import { html, Markup } from "./markup.js";
import { STYLE } from "./style/sheet.js";
import { noteParagraph } from "./text.js";

const PLOT_HELP = "To read a chart's values, point at it, tap it, or Tab to it and use the arrow keys.";

export async function toHtml(
  { title, subtitle, status, sections }: Outline,
  scriptFile: URL,
): Promise<string> {
  const script = await readFile(scriptFile, "utf8");
  const firstWithPlot = sections.find(({ groups }) =>
    groups.some(({ blocks }) => blocks.some(({ kind }) => kind === "plot")),
  );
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
<main>${sections.map((section) => sectionHtml(section, section === firstWithPlot))}</main>
<script type="module">${new Markup(script)}</script>
</body>
</html>
`.text;
}

/** Lets nothing load, and only our own style and script apply, even if a result's text got past the escaping. */
function securityPolicy(script: string): string {
  const directives = [
    "default-src 'none'",
    "base-uri 'none'",
    "form-action 'none'",
    "img-src data:",
    `style-src ${hashSource(STYLE)}`,
    `script-src ${hashSource(script)}`,
  ];
  return directives.join("; ");
}

function hashSource(text: string): string {
  return `'sha256-${createHash("sha256").update(text).digest("base64")}'`;
}

function sectionHtml({ id, title, intro, groups }: Section, hasHelp: boolean): Markup {
  const help = hasHelp && html`<p class="note needs-script">${PLOT_HELP}</p>`;
  return html`\n<section id="${id}"><h2>${title}</h2>${noteParagraph(intro)}${help}${groups.map(groupHtml)}</section>`;
}

function groupHtml({ title, blocks, hasPairs }: BlockGroup): Markup {
  const heading = title && html`<h3 class="group">${title}</h3>`;
  // A row holds three plots, so four would leave one alone. They are laid out two by two.
  const hasFourPlots = blocks.filter(({ kind }) => kind === "plot").length === 4;
  return html`\n${heading}<div class="blocks ${(hasPairs || hasFourPlots) && "pairs"}">${blocks.map(blockHtml)}</div>`;
}

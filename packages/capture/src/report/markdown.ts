// A report as Markdown. Whatever comes from a suite or a server goes into code, where Markdown and HTML mean nothing.
import type { CaptureSummary } from "@llmkit/results";
import { countLine, engineLine, NAME_COLUMNS, problemLines, timingRows } from "./lines.js";

/** GitHub refuses a step summary over 1 MiB. */
const MAX_BLOCK_LINES = 300;

export function formatMarkdown(report: CaptureSummary): string {
  const parts = [`## capture-experiments: ${report.verdict}`];
  if (report.verdict === "skipped") {
    parts.push(codeBlock([report.reason ?? ""]));
  } else {
    const warnings = report.warnings.map(({ case: file, message }) =>
      file ? `${file}: ${message}` : message,
    );
    parts.push(
      `${countLine(report)}.`,
      codeBlock([engineLine(report)]),
      ...section("What failed", problemLines(report)),
      ...section("Warnings", warnings),
      ...section("Notes", report.notes),
      ...timingSection(timingRows(report)),
    );
  }
  return `${parts.join("\n\n")}\n`;
}

function section(title: string, lines: readonly string[]): string[] {
  return lines.length === 0 ? [] : [`### ${title}`, codeBlock(lines)];
}

function timingSection([header, ...rows]: string[][]): string[] {
  if (!header) return [];
  const alignments = header.map((_, column) => (column < NAME_COLUMNS ? "---" : "--:"));
  const body = rows.map((row) => row.map((cell, column) => (column < NAME_COLUMNS ? codeCell(cell) : cell)));
  const lines = [header, alignments, ...body].map((cells) => `| ${cells.join(" | ")} |`);
  return ["### Timings", lines.join("\n")];
}

function codeBlock(allLines: readonly string[]): string {
  const lines = allLines.slice(0, MAX_BLOCK_LINES).map(onOneLine);
  if (allLines.length > MAX_BLOCK_LINES) lines.push(`and ${allLines.length - MAX_BLOCK_LINES} more lines`);
  const text = lines.join("\n");
  const fence = fenceFor(text, 3);
  return `${fence}text\n${text}\n${fence}`;
}

function codeCell(text: string): string {
  const fence = fenceFor(text, 1);
  // A bar ends a table's cell even inside code.
  const escaped = onOneLine(text).replace(/\\*\|/g, "\\|");
  return `${fence} ${escaped} ${fence}`;
}

/** More backticks than the text has in a row, so that the text cannot close the fence. */
function fenceFor(text: string, minLength: number): string {
  const longestRun = (text.match(/`+/g) ?? []).reduce((max, run) => Math.max(max, run.length), 0);
  return "`".repeat(Math.max(minLength, longestRun + 1));
}

function onOneLine(text: string): string {
  return text.replace(/[\p{Cc}\u2028\u2029]+/gu, " ");
}

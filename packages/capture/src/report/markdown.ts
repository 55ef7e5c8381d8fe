// Whatever comes from a suite or a server goes into code, where Markdown and HTML mean nothing.
import type { CaptureReport } from "../compare/types.js";
import { countLine, engineLine, problemLines, timingRows } from "./lines.js";

// GitHub refuses a step summary over 1 MiB.
const MOST_LINES = 300;

const plain = (text: string): string => text.replace(/[\p{Cc}\u2028\u2029]+/gu, " ");

function fenceFor(text: string, shortest: number): string {
  const longest = (text.match(/`+/g) ?? []).reduce((most, run) => Math.max(most, run.length), 0);
  return "`".repeat(Math.max(shortest, longest + 1));
}

function block(title: string, all: readonly string[]): string[] {
  if (all.length === 0) return [];
  const more = all.length > MOST_LINES ? [`and ${all.length - MOST_LINES} more lines`] : [];
  const text = [...all.slice(0, MOST_LINES), ...more].map(plain).join("\n");
  const fence = fenceFor(text, 3);
  return [...(title ? [`### ${title}`] : []), `${fence}text\n${text}\n${fence}`];
}

function table([header, ...rows]: string[][]): string[] {
  if (!header) return [];
  const code = (text: string): string =>
    `${fenceFor(text, 1)} ${plain(text).replace(/\\*\|/g, "\\|")} ${fenceFor(text, 1)}`;
  const line = (cells: string[]): string => `| ${cells.join(" | ")} |`;
  const body = rows.map((row) => line(row.map((cell, column) => (column < 2 ? code(cell) : cell))));
  return [
    "### Timings",
    [line(header), line(header.map((_, column) => (column < 2 ? "---" : "--:"))), ...body].join("\n"),
  ];
}

export function formatMarkdown(report: CaptureReport): string {
  const title = `## capture-experiments: ${report.verdict}`;
  const parts =
    report.verdict === "skipped"
      ? [title, ...block("", [report.reason ?? ""])]
      : [
          title,
          `${countLine(report)}.`,
          ...block("", [engineLine(report)]),
          ...block("What failed", problemLines(report)),
          ...block(
            "Warnings",
            report.warnings.map((each) => (each.case ? `${each.case}: ` : "") + each.message),
          ),
          ...block("Notes", report.notes),
          ...table(timingRows(report)),
        ];
  return `${parts.join("\n\n")}\n`;
}

import type { CaptureSummary } from "@llmkit/results";
import { formatJunit } from "./junit.js";
import { countLine, engineLine, NAME_COLUMNS, problemLines, timingRows } from "./lines.js";
import { formatMarkdown } from "./markdown.js";

const formatters = { text: formatText, junit: formatJunit, markdown: formatMarkdown };

/** `text` leaves out the warnings, which belong on stderr. */
export function formatReport(report: CaptureSummary, format: "text" | "junit" | "markdown" = "text"): string {
  return formatters[format](report);
}

function formatText(report: CaptureSummary): string {
  if (report.verdict === "skipped") return `skipped: ${report.reason}\n`;
  // The verdict comes last, where a reader of a CI log looks first.
  const lines = [
    ...tableLines(timingRows(report)),
    engineLine(report),
    ...report.notes.map((note) => `note: ${note}`),
    ...problemLines(report),
    countLine(report),
  ];
  return lines.map((line) => `${line.replace(/[\r\n]+/g, " ")}\n`).join("");
}

/** Aligns the columns, and ends with an empty line. */
function tableLines(rows: string[][]): string[] {
  if (rows.length === 0) return [];
  const widths = rows[0].map((_, column) => Math.max(...rows.map((row) => row[column].length)));
  const pad = (cell: string, column: number): string =>
    column < NAME_COLUMNS ? cell.padEnd(widths[column]) : cell.padStart(widths[column]);
  return [...rows.map((row) => row.map(pad).join("  ")), ""];
}

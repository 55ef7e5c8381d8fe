import type { CaptureReport } from "../compare/types.js";
import { formatJunit } from "./junit.js";
import { countLine, engineLine, problemLines, timingRows } from "./lines.js";
import { formatMarkdown } from "./markdown.js";

/** `text` leaves out the warnings, which belong on stderr. */
export function formatReport(report: CaptureReport, format: "text" | "junit" | "markdown" = "text"): string {
  return { text: formatText, junit: formatJunit, markdown: formatMarkdown }[format](report);
}

function formatText(report: CaptureReport): string {
  if (report.verdict === "skipped") return `skipped: ${report.reason}\n`;
  const rows = timingRows(report);
  const widths = rows[0]?.map((_, column) => Math.max(...rows.map((row) => row[column].length)));
  const table = rows.map((row) =>
    row.map((cell, column) => cell[column < 2 ? "padEnd" : "padStart"](widths[column])).join("  "),
  );
  // The verdict comes last, where a reader of a CI log looks first.
  const lines = [
    ...(table.length > 0 ? [...table, ""] : []),
    engineLine(report),
    ...report.notes.map((note) => `note: ${note}`),
    ...problemLines(report),
    countLine(report),
  ];
  return lines.map((line) => `${line.replace(/[\r\n]+/g, " ")}\n`).join("");
}

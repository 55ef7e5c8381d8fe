import { createRequire } from "node:module";
import type { Builder } from "junit-report-builder";
import type { CaptureReport } from "../compare/types.js";
import { driftLines, engineLine } from "./lines.js";

// The builder escapes only the first end of a CDATA section.
const inCdata = (text: string): string => text.replaceAll("]]>", "]] >");

/** A test suite for each experiment: a case for its run, one for each file, and one for each broken limit. */
export function formatJunit(report: CaptureReport): string {
  // Loaded here, since it takes a tenth of a second.
  const builder: Builder = createRequire(import.meta.url)("junit-report-builder");
  const xml = builder.newBuilder().name("capture-experiments");
  for (const experiment of report.experiments) {
    const suite = xml.testSuite().name(experiment);
    const testCase = (name: string) => suite.testCase().className(experiment).name(name);
    const own = <Item extends { experiment: string }>(items: Item[]): Item[] =>
      items.filter((item) => item.experiment === experiment);
    if (report.verdict === "skipped") {
      testCase("run")
        .skipped()
        .standardOutput(inCdata(report.reason ?? ""));
      continue;
    }
    suite.property("engine", engineLine(report).replace("engine: ", ""));
    const failures = own(report.failures).map(({ message }) => message);
    const run = testCase("run");
    if (failures.length > 0) run.error(failures.join("; "));
    for (const verdict of own(report.files)) {
      const each = testCase(verdict.file);
      const facts = verdict.differences.map(({ fact }) => fact).join(", ");
      if (verdict.status !== "match")
        each
          .failure(facts ? `drift: ${facts}` : `the file is ${verdict.status}`, verdict.status)
          .stacktrace(inCdata(driftLines(verdict).join("\n")));
    }
    for (const { file, message } of own(report.limits))
      testCase(`${file}: ${message.split(" is ")[0]}`).failure(message, "limit");
  }
  // Or a run that was cut off, or checked too little, would look like one that passed.
  if (report.verdict === "interrupted" || report.verdict === "inconclusive") {
    const message = report.verdict === "interrupted" ? "the run was interrupted" : report.reason;
    xml.testSuite().name("run").testCase().name("end").error(message);
  }
  // The builder drops control characters, but not the others that XML forbids.
  return `${xml.build().replace(/[\ufffe\uffff\p{Cs}]/gu, "\ufffd")}\n`;
}

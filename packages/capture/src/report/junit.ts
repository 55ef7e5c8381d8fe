// A report as JUnit XML. Each experiment is a test suite, with a case for its run, each file and each broken limit.
import { createRequire } from "node:module";
import type { CaptureSummary } from "@llmkit/results";
import type { Builder, TestSuite } from "junit-report-builder";
import { describeEngines, driftLines } from "./lines.js";

/** The builder drops control characters, but not these others that XML forbids. */
const FORBIDDEN_IN_XML = /[\ufffe\uffff\p{Cs}]/gu;

export function formatJunit(report: CaptureSummary): string {
  // It is loaded here, since it takes a tenth of a second.
  const builder: Builder = createRequire(import.meta.url)("junit-report-builder");
  const xml = builder.newBuilder().name("capture-experiments");
  for (const experiment of report.experiments) {
    addCases(xml.testSuite().name(experiment), experiment, report);
  }
  // Without this error, a run that was cut off or checked too little would look like one that passed.
  if (report.verdict === "interrupted" || report.verdict === "inconclusive") {
    const message = report.verdict === "interrupted" ? "the run was interrupted" : report.reason;
    xml.testSuite().name("run").testCase().name("end").error(message);
  }
  return `${xml.build().replace(FORBIDDEN_IN_XML, "\ufffd")}\n`;
}

function addCases(suite: TestSuite, experiment: string, report: CaptureSummary): void {
  const addCase = (name: string) => suite.testCase().className(experiment).name(name);
  const isOwn = (item: { experiment: string }): boolean => item.experiment === experiment;
  const runCase = addCase("run");
  if (report.verdict === "skipped") {
    runCase.skipped().standardOutput(forCdata(report.reason ?? ""));
    return;
  }
  suite.property("engine", describeEngines(report));
  const failures = report.failures.filter(isOwn).map(({ message }) => message);
  if (failures.length > 0) runCase.error(failures.join("; "));

  for (const verdict of report.files.filter(isOwn)) {
    const fileCase = addCase(verdict.file);
    if (verdict.status === "match") continue;
    const facts = verdict.differences.map(({ fact }) => fact).join(", ");
    fileCase.failure(facts ? `drift: ${facts}` : `the file is ${verdict.status}`, verdict.status);
    fileCase.stacktrace(forCdata(driftLines(verdict).join("\n")));
  }
  for (const { file, message } of report.limits.filter(isOwn)) {
    const [figureName] = message.split(" is ");
    addCase(`${file}: ${figureName}`).failure(message, "limit");
  }
}

/** The builder escapes only the first end of a CDATA section. */
function forCdata(text: string): string {
  return text.replaceAll("]]>", "]] >");
}

// Lists what went wrong in a run. Any problem makes the run's card and the report's status line red.
import {
  type Case,
  type Comparison,
  countsFailures,
  type ResultDocument,
  type ServingMetricName,
  severityOf,
} from "@llmkit/results";
import { type Extras, readExtras } from "@llmkit/results/read-extras";
import { flawOf, metricsOf } from "./cases.js";
import { formatFigure, formatList, formatValue, joinPresent } from "./format.js";

/** The count of all failures, which a case's flaw already gives. */
const TOTAL_FAILURES: ServingMetricName = "failed_requests";

/** Gives one line for each problem. */
export function problemsOf(document: ResultDocument): string[] {
  const { error, cases, warnings, comparison } = document;
  const { capture, damaged } = readExtras(document);
  const failingWarnings = warnings.filter((warning) => severityOf(warning) === "failure");
  return [
    ...(error ? [`The run stopped (${error.code}): ${error.message}`] : []),
    ...damaged.map(({ name, path }) => `It is damaged at ${path}, so its ${name} is not shown`),
    ...failingWarnings.map(({ message }) => message),
    ...cases.flatMap((each) => caseProblem(each) ?? []),
    ...(comparison ? comparisonProblems(comparison) : []),
    ...(capture ? captureProblems(capture) : []),
  ];
}

function caseProblem(each: Case): string | undefined {
  const flaw = flawOf(each);
  if (!flaw) return undefined;
  const counts = metricsOf(each)
    .filter(({ name, metric }) => countsFailures(metric) && metric.value > 0 && name !== TOTAL_FAILURES)
    .map(({ name, metric }) => `${name}: ${formatFigure(metric.value)}`);
  const causes = (each.failures ?? []).map(({ cause, count, messages }) => {
    const example = messages[0] ? `, such as "${messages[0]}"` : "";
    return `${cause}: ${formatFigure(count)}${example}`;
  });
  return joinPresent([`${each.name} (${each.source}): ${flaw}`, formatList([...counts, ...causes])], ". ");
}

function comparisonProblems({ cases }: Comparison): string[] {
  return cases.flatMap(({ name, failures }) => {
    if (!failures?.new) return [];
    return `${name}: ${formatFigure(failures.new)} failed, against ${formatFigure(failures.base)} in the base`;
  });
}

function captureProblems({ failures, limits, files }: Extras["capture"]): string[] {
  const problems = [...failures, ...limits].map(({ experiment, message }) => `${experiment}: ${message}`);
  for (const { file, status, differences } of files) {
    if (status === "match") continue;
    const changes = differences.map(
      ({ fact, recorded, now }) => `${fact} was ${formatValue("", recorded)} and is ${formatValue("", now)}`,
    );
    problems.push(joinPresent([`${file}: ${status}`, formatList(changes)], ": "));
  }
  return problems;
}

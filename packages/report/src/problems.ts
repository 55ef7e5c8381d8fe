import { type Case, countsFailures, type ResultDocument } from "@llmkit/results";
import { readExtras } from "@llmkit/results/read-extras";
import { flawOf } from "./cases.js";
import { figure, listed, valueText } from "./words.js";

// Warnings that fail their run.
const FAILING = new Set(["limits-unmet"]);

/** All that went wrong in a run, a line each. */
export function problemsOf(document: ResultDocument): string[] {
  const { error, cases, warnings, comparison } = document;
  const { capture, damaged } = readExtras(document);
  return [
    ...(error ? [`The run stopped (${error.code}): ${error.message}`] : []),
    ...damaged.map(({ name, path }) => `It is damaged at ${path}, so its ${name} is not shown`),
    ...warnings.filter(({ code }) => FAILING.has(code)).map(({ message }) => message),
    ...cases.flatMap(caseProblem),
    ...(comparison?.cases ?? []).flatMap(({ name, failures }) =>
      failures?.new
        ? `${name}: ${figure(failures.new)} failed, against ${figure(failures.base)} in the base`
        : [],
    ),
    ...[...(capture?.failures ?? []), ...(capture?.limits ?? [])].map(
      ({ experiment, message }) => `${experiment}: ${message}`,
    ),
    ...(capture?.files ?? []).flatMap(({ file, status, differences }) => {
      const changes = differences.map(
        ({ fact, recorded, now }) => `${fact} was ${valueText("", recorded)} and is ${valueText("", now)}`,
      );
      return status === "match" ? [] : [`${file}: ${status}`, listed(changes)].filter(Boolean).join(": ");
    }),
  ];
}

function caseProblem(each: Case): string[] {
  const flaw = flawOf(each);
  if (!flaw) return [];
  const kinds = Object.entries(each.metrics)
    .filter(([name, metric]) => countsFailures(metric) && metric.value > 0 && name !== "failed_requests")
    .map(([name, { value }]) => `${name}: ${figure(value)}`);
  const causes = (each.failures ?? []).map(
    ({ cause, count, messages: [message] }) =>
      `${cause}: ${figure(count)}${message ? `, such as "${message}"` : ""}`,
  );
  const details = listed([...kinds, ...causes]);
  return [`${each.name} (${each.source}): ${flaw}${details && `. ${details}`}`];
}

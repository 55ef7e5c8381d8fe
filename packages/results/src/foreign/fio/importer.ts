// fio's --output-format=json and json+.
import { groupBy, sum } from "@llmkit/system";
import { type Fields, largest } from "../fields.js";
import type { Importer, Run } from "../run.js";
import { directions, storageMetrics } from "./figures.js";
import { runOfGroup } from "./group.js";
import { millisecondsOf, optionsOf } from "./options.js";

export const fio: Importer = {
  program: "fio",
  tool: "bench-storage",
  metrics: storageMetrics,
  recognises: (report) => report.has("fio version"),
  read(reports, notes) {
    const finals = reports.filter((report, at) => !reports[at + 1] || !continues(reports[at + 1], report));
    const stopped = notes.some((note) => note.includes("terminating on signal"));
    const runs = finals.flatMap((report) =>
      groupsOf(report).flatMap((jobs) => runOfGroup(report, jobs) ?? []),
    );
    if (runs.length === 0) throw reports[0].refused("is from a run of fio that read and wrote nothing");
    // Of several reports, the notes do not say which was stopped.
    if (stopped) for (const run of runs) run.complete = false;
    return {
      cases: groupBy(runs, ({ params, settings }) => [
        params,
        settings.engine,
        settings.direct,
        settings.path,
      ]).flatMap(joinDirections),
      environment: { packages: { fio: reports[0].text("fio version")?.replace(/^fio-/, "") ?? "unknown" } },
      warnings: {
        "status-reports":
          finals.length < reports.length &&
          `${reports.length - finals.length} reports were printed during a run, as by --status-interval, and only its last counts`,
      },
    };
  },
};

function groupsOf(report: Fields): Fields[][] {
  const version = report.text("fio version") ?? "";
  // Its sizes and times had other units.
  if (/^fio-[12]\./.test(version))
    throw report.refused(`is from ${version.slice(0, 20)}; llmkit reads fio 3 and later`);
  const clients = report.objects("client_stats").filter((job) => job.text("jobname") !== "All clients");
  return groupBy([...report.objects("jobs"), ...clients], (job) => job.raw.groupid ?? 0);
}

/** Whether `later` is the same run as `earlier`, further on: it has the same jobs, which had begun by then. */
function continues(later: Fields, earlier: Fields): boolean {
  const [after, before] = [later, earlier].map((report) => {
    const groups = groupsOf(report);
    const lengthOf = (job: Fields): number =>
      largest(directions.map((way) => job.object(way).number("runtime"))) +
      (millisecondsOf(optionsOf(report, job).ramp_time) ?? 0);
    return {
      jobs: JSON.stringify(groups.flat().map((job) => optionsOf(report, job))),
      printedAt: report.number("timestamp_ms") ?? NaN,
      lengthMs: sum(groups.map((jobs) => largest(jobs.map(lengthOf)))),
    };
  });
  const gap = after.printedAt - before.printedAt;
  return after.jobs === before.jobs && gap >= 0 && gap < after.lengthMs;
}

/** `sustained` is one case of writes and then reads, for which fio needs two jobs. */
function joinDirections(runs: Run[]): Run[][] {
  const series = groupBy(runs, ({ settings, values }) => [
    settings,
    values.write_bytes === undefined,
    values.read_bytes === undefined,
  ]);
  const [writes, reads] = directions.map((way) =>
    series.filter(([{ values }]) => values[`${way}_bytes`] !== undefined),
  );
  if (
    runs[0].params.workload !== "sustained" ||
    writes.length !== 1 ||
    reads.length !== 1 ||
    writes[0] === reads[0]
  )
    return groupBy(runs, ({ settings }) => settings);
  const count = Math.max(writes[0].length, reads[0].length);
  const idle = series.filter((each) => each !== writes[0] && each !== reads[0]).flat();
  return [[...Array.from({ length: count }, (_, at) => join(writes[0][at], reads[0][at])), ...idle]];
}

function join(write: Run | undefined, read: Run | undefined): Run {
  if (!write || !read) return (write ?? read) as Run;
  const both = (name: string): number => sum([write.values[name], read.values[name]]);
  return {
    ...write,
    durationS: write.durationS + read.durationS,
    complete: write.complete && read.complete,
    values: {
      ...write.values,
      ...read.values,
      completed: both("completed"),
      failed_pages: both("failed_pages"),
    },
    distributions: { ...write.distributions, ...read.distributions },
    failures: [...write.failures, ...read.failures],
  };
}

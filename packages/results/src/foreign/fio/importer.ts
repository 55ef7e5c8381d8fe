// fio's --output-format=json and json+.
import { groupBy, sum } from "@llmkit/core";
import { type Fields, largest } from "../fields.js";
import type { ImportedFile, Importer, Run } from "../run.js";
import { directions, storageMetrics } from "./figures.js";
import { runOfGroup } from "./group.js";
import { millisecondsOf, optionsOf } from "./options.js";

export const fio: Importer = {
  program: "fio",
  tool: "bench-storage",
  metrics: storageMetrics,
  recognises: (report) => report.has("fio version"),
  read(reports, file) {
    const stopped = file.notes.some((note) => note.includes("terminating on signal"));
    const runs = reports.flatMap((report, at) => {
      if (!reports[at + 1] || !continues(reports[at + 1], report)) return runsOf(report, file);
      file.leaveOut(report, "it was printed during a run, whose last report counts", "status-reports");
      return [];
    });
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
      warnings: [],
    };
  },
};

function runsOf(report: Fields, file: ImportedFile): Run[] {
  const runs: Run[] = [];
  let earlierJobs = 0;
  for (const jobs of groupsOf(report)) {
    const run = runOfGroup(report, jobs);
    if (run) runs.push(run);
    else
      for (const at of jobs.keys())
        file.leaveOutPart(report, earlierJobs + at + 1, "the job read and wrote nothing");
    earlierJobs += jobs.length;
  }
  return runs;
}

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
  const series = groupBy(runs, ({ settings, server, values }) => [
    settings,
    server,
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
  ) {
    // Each of several setups may still have its own writes and reads.
    const setups = groupBy(runs, ({ server }) => server);
    return setups.length > 1 ? setups.flatMap(joinDirections) : groupBy(runs, ({ settings }) => settings);
  }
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

// Reads the output of fio's --output-format=json and json+. Each reporting group of a report becomes a run (group.ts),
// and runs of the same workload become the repeats of one case (cases.ts).
import { groupBy, sum } from "@llmkit/core";
import { type Fields, maxOrZero } from "../fields.js";
import type { ImportedFile, ImportedRun, Importer } from "../types.js";
import { casesOf } from "./cases.js";
import { directions, importedStorageMetrics } from "./figures.js";
import { runOfGroup } from "./group.js";
import { optionsOf, parseFioTime } from "./job-options.js";

const MAX_QUOTED_CHARACTERS = 20;

export const fio: Importer = {
  program: "fio",
  tool: "bench-storage",
  metrics: importedStorageMetrics,
  recognises: (report) => report.has("fio version"),
  read(reports, file) {
    const runs = reports.flatMap((report, index) => {
      const nextReport = reports.at(index + 1);
      if (nextReport && isLaterReportOfSameRun(nextReport, report)) {
        file.leaveOut(report, "it was printed during a run, whose last report counts", "status-reports");
        return [];
      }
      return runsOf(report, file);
    });
    if (runs.length === 0) throw reports[0].refused("is from a run of fio that read and wrote nothing");

    // fio's message does not say which of several reports was stopped, so none of them counts as complete.
    if (file.notes.some((note) => note.includes("terminating on signal"))) {
      for (const run of runs) run.complete = false;
    }
    const version = reports[0].text("fio version")?.replace(/^fio-/, "") ?? "unknown";
    return { cases: casesOf(runs), environment: { packages: { fio: version } }, warnings: [] };
  },
};

function runsOf(report: Fields, file: ImportedFile): ImportedRun[] {
  const runs: ImportedRun[] = [];
  let earlierJobs = 0;
  for (const jobs of groupsOf(report)) {
    const run = runOfGroup(report, jobs);
    if (run) {
      runs.push(run);
    } else {
      for (const index of jobs.keys()) {
        file.leaveOutPart(report, earlierJobs + index + 1, "the job read and wrote nothing");
      }
    }
    earlierJobs += jobs.length;
  }
  return runs;
}

function groupsOf(report: Fields): Fields[][] {
  const version = report.text("fio version") ?? "";
  // Before version 3, fio gave sizes and times in other units.
  if (/^fio-[12]\./.test(version)) {
    throw report.refused(`is from ${version.slice(0, MAX_QUOTED_CHARACTERS)}; llmkit reads fio 3 and later`);
  }
  // In client mode, fio lists each host's jobs and then their total, which must not be counted again.
  const remoteJobs = report.objects("client_stats").filter((job) => job.text("jobname") !== "All clients");
  return groupBy([...report.objects("jobs"), ...remoteJobs], (job) => job.raw.groupid ?? 0);
}

/**
 * Under --status-interval, fio prints several reports of one run. Two reports are of one run if they have the same
 * jobs, and the later report's jobs had already begun when the earlier one was printed.
 */
function isLaterReportOfSameRun(laterReport: Fields, earlierReport: Fields): boolean {
  const later = progressOf(laterReport);
  const earlier = progressOf(earlierReport);
  const gapMs = later.printedAtMs - earlier.printedAtMs;
  return later.jobOptions === earlier.jobOptions && gapMs >= 0 && gapMs < later.elapsedMs;
}

function progressOf(report: Fields): { jobOptions: string; printedAtMs: number; elapsedMs: number } {
  const groups = groupsOf(report);
  const elapsedMsOf = (job: Fields): number => {
    const rampMs = parseFioTime(optionsOf(report, job).ramp_time) ?? 0;
    return rampMs + maxOrZero(directions.map((direction) => job.object(direction).number("runtime")));
  };
  return {
    jobOptions: JSON.stringify(groups.flat().map((job) => optionsOf(report, job))),
    printedAtMs: report.number("timestamp_ms") ?? Number.NaN,
    // The jobs of a group run together, and the groups run one after another.
    elapsedMs: sum(groups.map((jobs) => maxOrZero(jobs.map(elapsedMsOf)))),
  };
}

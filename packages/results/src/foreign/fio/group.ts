// Turns one of fio's reporting groups, which are the jobs that ran together, into a run.
import { getSystemErrorMap } from "node:util";
import { formatBytes, groupBy, sum } from "@llmkit/core";
import type { FailureGroup, Warning } from "../../document.js";
import { warningsFrom } from "../../warnings.js";
import { dateOf, type Fields, maxOrZero } from "../fields.js";
import type { ImportedRun, Params } from "../types.js";
import { directions, transferOf } from "./figures.js";
import {
  type FioOptions,
  flushesWrites,
  ioEngineOf,
  isDirect,
  optionsOf,
  otherOptionsOf,
  pageSizeOf,
  parseFioSize,
  parseFioTime,
  queueDepthOf,
  workloadOf,
} from "./job-options.js";

// The workload of a group whose jobs differ from each other.
const UNLIKE_JOBS = "fio-jobs";
// fio reports a block that fails verification with EILSEQ, which has this number on Linux.
const EILSEQ = 84;
// A job's own time may exceed the time of its I/O by this much, for starting and ending.
const JOB_OVERHEAD_MS = 10;

/** Gives undefined for a group that did nothing. */
export function runOfGroup(report: Fields, jobs: Fields[]): ImportedRun | undefined {
  if (jobs[0].has("mixed") && !jobs[0].has("read")) {
    throw report.refused("adds reads and writes together; run fio without unified_rw_reporting");
  }
  const optionsByJob = jobs.map((job) => optionsOf(report, job));
  const isFlushed = optionsByJob.every(flushesWrites);
  const transfers = directions.flatMap((direction) => transferOf(jobs, direction, isFlushed) ?? []);
  const failures = jobs.flatMap(failuresOf);
  if (transfers.length === 0 && failures.length === 0) return undefined;

  const values: ImportedRun["values"] = {
    completed: sum(transfers.map(({ pages }) => pages)),
    failed_pages: sum(failures.map(({ count }) => count)),
  };
  const distributions: ImportedRun["distributions"] = {};
  for (const transfer of transfers) {
    Object.assign(values, transfer.values);
    Object.assign(distributions, transfer.distributions);
  }

  const [options] = optionsByJob;
  const direct = optionsByJob.every(isDirect);
  const durationS = maxOrZero(transfers.map(({ seconds }) => seconds));
  const params = paramsOfGroup(jobs, optionsByJob, durationS);
  const lacksPercentiles = jobs.length > 1 && Object.keys(distributions).length === 0;
  return {
    name: caseNameOf(params),
    // fio's null engine does no I/O.
    source: ioEngineOf(options) === "null" ? "simulated" : "measured",
    params,
    settings: {
      engine: ioEngineOf(options),
      direct,
      sizeBytes: parseFioSize(options.size, options),
      durationMs: parseFioTime(options.runtime),
      path: options.filename ?? options.directory,
    },
    deployment: { hostname: jobs[0].text("hostname"), ...otherOptionsOf(options) },
    startedAt: startOf(report, jobs[0], durationS),
    durationS,
    complete: jobs.every(ranToEnd),
    values,
    distributions,
    failures,
    warnings: warningsOf({ direct, hasUnlikeJobs: params.workload === UNLIKE_JOBS, lacksPercentiles }),
  };
}

function paramsOfGroup(jobs: Fields[], optionsByJob: FioOptions[], durationS: number): Params {
  const described = jobs.map((job, index) => {
    const options = optionsByJob[index];
    const params = { ...workloadOf(options), pageBytes: pageSizeOf(options), entries: queueDepthOf(options) };
    return { job, params };
  });
  const kinds = groupBy(described, ({ job, params }) => [params, job.text("hostname")]);
  const [firstOptions] = optionsByJob;
  const numjobs = jobs.length > 1 ? jobs.length : (parseFioSize(firstOptions.numjobs, firstOptions) ?? 1);
  if (kinds.length === 1 && !hidesOtherJobs(jobs[0], numjobs, durationS)) {
    return { ...described[0].params, numjobs, model: null };
  }
  return {
    workload: UNLIKE_JOBS,
    jobs: kinds.map((kind) => ({
      name: kind[0].job.text("jobname"),
      ...kind[0].params,
      reports: kind.length,
    })),
  };
}

/**
 * Under group_reporting one entry stands for all jobs, with the options of the first. The only sign of other jobs is
 * a total time that is longer, by more than half a job, than `numjobs` jobs could have run.
 */
function hidesOtherJobs(entry: Fields, numjobs: number, durationS: number): boolean {
  const totalMs = entry.number("job_runtime") ?? 0;
  const oneJobMs = 1000 * durationS + JOB_OVERHEAD_MS;
  return durationS > 0 && totalMs > (numjobs + 0.5) * oneJobMs;
}

/** As bench-storage names its cases. */
function caseNameOf({ workload, pageBytes, entries, numjobs }: Params): string {
  if (pageBytes === undefined) return String(workload);
  const isPowerOfTwo = typeof pageBytes === "number" && Number.isInteger(Math.log2(pageBytes));
  const page = isPowerOfTwo ? formatBytes(pageBytes).replace(" ", "") : pageBytes;
  return `${workload} page=${page} entries=${entries} numjobs=${numjobs}`;
}

/** Older releases give only the time at which the report was printed. */
function startOf(report: Fields, job: Fields, durationS: number): Date | undefined {
  const printedAtMs = report.number("timestamp_ms") ?? 1000 * (report.number("timestamp") ?? Number.NaN);
  return dateOf(job.number("job_start") || printedAtMs - 1000 * durationS);
}

/** Under continue_on_error, which adds `total_err` to the report, a job goes on to its end despite an error. */
function ranToEnd(job: Fields): boolean {
  return !job.number("error") || job.has("total_err");
}

function failuresOf(job: Fields): FailureGroup[] {
  const failures: FailureGroup[] = [];

  const errno = job.number("error") || job.number("first_error");
  const errorCount = job.number("total_err") || (errno ? 1 : 0);
  if (errorCount > 0) {
    const [code, description] = getSystemErrorMap().get(-(errno ?? 0)) ?? [];
    const detail = description ? `: ${description}` : "";
    const messages = [`fio's job ended with error ${errno}${detail}`];
    failures.push({ cause: causeOf(errno, code), count: errorCount, messages });
  }

  const sections = directions.map((direction) => job.object(direction));
  const shortCount = sum(
    sections.flatMap((section) => [section.number("short_ios"), section.number("drop_ios")]),
  );
  if (shortCount > 0) {
    failures.push({
      cause: "short-io",
      count: shortCount,
      messages: ["fio counted short or dropped requests"],
    });
  }
  return failures;
}

function causeOf(errno: number | undefined, code: string | undefined): string {
  if (errno === EILSEQ) return "corrupt-page";
  return code === "ENOSPC" ? "disk-full" : "io-failed";
}

function warningsOf(group: {
  direct: boolean;
  hasUnlikeJobs: boolean;
  lacksPercentiles: boolean;
}): Warning[] {
  const doubts = {
    "page-cache": !group.direct && "fio ran without direct=1, so its figures may be the page cache's",
  };
  const notes = {
    "several-jobs":
      group.hasUnlikeJobs &&
      "unlike jobs or hosts ran together, so the figures are their total and match no llmkit workload",
    "no-percentiles":
      group.lacksPercentiles &&
      "the jobs' percentiles cannot be combined; run fio with group_reporting, or with --output-format=json+",
  };
  return [...warningsFrom(doubts, "inconclusive"), ...warningsFrom(notes, "note")];
}

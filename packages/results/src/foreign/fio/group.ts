import { getSystemErrorMap } from "node:util";
import { formatBytes, groupBy, sum } from "@llmkit/core";
import { warningsFrom } from "../../warnings.js";
import { dateOf, type Fields, largest } from "../fields.js";
import type { Run } from "../run.js";
import { directions, flowOf } from "./figures.js";
import {
  depthOf,
  engineOf,
  isDirect,
  isOn,
  millisecondsOf,
  type Options,
  optionsOf,
  pageOf,
  sizeOf,
  tuningOf,
  workloadOf,
} from "./options.js";

/** One of fio's reporting groups, which are the jobs that ran together. Undefined if it did nothing. */
export function runOfGroup(report: Fields, jobs: Fields[]): Run | undefined {
  if (jobs[0].has("mixed") && !jobs[0].has("read"))
    throw report.refused("adds reads and writes together; run fio without unified_rw_reporting");
  const everyOptions = jobs.map((job) => optionsOf(report, job));
  const [options] = everyOptions;
  const direct = everyOptions.every(isDirect);
  const flushed = everyOptions.every(
    (each) =>
      isDirect(each) ||
      ["end_fsync", "fsync_on_close", "fsync", "fdatasync", "sync"].some((key) => isOn(each[key])),
  );
  const flows = directions.flatMap((way) => flowOf(jobs, way, flushed) ?? []);
  const failures = jobs.flatMap(failuresOf);
  if (flows.length === 0 && failures.length === 0) return undefined;

  const durationS = largest(flows.map(({ seconds }) => seconds));
  const params = paramsOf(jobs, everyOptions, durationS);
  const { workload, pageBytes, entries, numjobs } = params;
  const page =
    typeof pageBytes === "number" && Number.isInteger(Math.log2(pageBytes))
      ? formatBytes(pageBytes).replace(" ", "")
      : pageBytes;
  const endedAt = report.number("timestamp_ms") ?? 1000 * (report.number("timestamp") ?? NaN);
  return {
    name:
      page === undefined
        ? String(workload)
        : `${workload} page=${page} entries=${entries} numjobs=${numjobs}`,
    source: engineOf(options) === "null" ? "simulated" : "measured",
    params,
    settings: {
      engine: engineOf(options),
      direct,
      sizeBytes: sizeOf(options.size, options),
      durationMs: millisecondsOf(options.runtime),
      path: options.filename ?? options.directory,
    },
    server: { hostname: jobs[0].text("hostname"), ...tuningOf(options) },
    startedAt: dateOf(jobs[0].number("job_start") || endedAt - 1000 * durationS),
    durationS,
    // With continue_on_error, which adds the count, a job goes on to its end.
    complete: jobs.every((job) => !job.number("error") || job.has("total_err")),
    values: Object.assign({}, ...flows.map(({ values }) => values), {
      completed: sum(flows.map(({ pages }) => pages)),
      failed_pages: sum(failures.map(({ count }) => count)),
    }),
    distributions: Object.assign({}, ...flows.map(({ distributions }) => distributions)),
    failures,
    warnings: [
      ...warningsFrom(
        { "page-cache": !direct && "fio ran without direct=1, so its figures may be the page cache's" },
        "inconclusive",
      ),
      ...warningsFrom({
        "several-jobs":
          workload === "fio-jobs" &&
          "unlike jobs or hosts ran together, so the figures are their total and match no llmkit workload",
        "no-percentiles":
          jobs.length > 1 &&
          !flows.some(({ distributions }) => Object.keys(distributions).length > 0) &&
          "the jobs' percentiles cannot be combined; run fio with group_reporting, or with --output-format=json+",
      }),
    ],
  };
}

function paramsOf(jobs: Fields[], everyOptions: Options[], durationS: number): Run["params"] {
  const described = everyOptions.map((each) => ({
    ...workloadOf(each),
    pageBytes: pageOf(each),
    entries: depthOf(each),
  }));
  const [options] = everyOptions;
  // Under group_reporting one entry stands for all, with the first job's options. Only its total time shows the rest.
  const numjobs = jobs.length > 1 ? jobs.length : (sizeOf(options.numjobs, options) ?? 1);
  const hidesJobs =
    (jobs[0].number("job_runtime") ?? 0) > (numjobs + 0.5) * (1000 * durationS + 10) && durationS > 0;
  const kinds = groupBy([...jobs.keys()], (at) => [described[at], jobs[at].text("hostname")]);
  if (kinds.length === 1 && !hidesJobs) return { ...described[0], numjobs, model: null };
  return {
    workload: "fio-jobs",
    jobs: kinds.map(([at, ...rest]) => ({
      name: jobs[at].text("jobname"),
      ...described[at],
      reports: rest.length + 1,
    })),
  };
}

function failuresOf(job: Fields): Run["failures"] {
  const errno = job.number("error") || job.number("first_error");
  const [code, text] = getSystemErrorMap().get(-(errno ?? 0)) ?? [];
  // EILSEQ is how fio reports a block that fails verification.
  const cause = errno === 84 ? "corrupt-page" : code === "ENOSPC" ? "disk-full" : "io-failed";
  const short = sum(
    directions.flatMap((way) => ["short_ios", "drop_ios"].map((key) => job.object(way).number(key))),
  );
  return [
    {
      cause,
      count: job.number("total_err") || Number(Boolean(errno)),
      messages: [`fio's job ended with error ${errno}${text ? `: ${text}` : ""}`],
    },
    { cause: "short-io", count: short, messages: ["fio counted short or dropped requests"] },
  ].filter(({ count }) => count > 0);
}

import type { Findings, Point, Subject } from "./adapter.js";
import { engines } from "./index.js";

const TORCH_OOM =
  /Tried to allocate ([\d.]+ \w+)\. GPU \d+ has a total capac\w+ of ([\d.]+ \w+) of which ([\d.]+ \w+) is free/;
/** A request's text may be in the log too, and can say anything. */
const REQUEST_ECHO = /\bReceived request |\b(Receive|Finish): obj=/;

export interface LogReader {
  found: Findings;
  /** `isServing` says that the server has been ready. */
  read(line: string, isServing: boolean): void;
}

export function readLog(subject: Subject, point: Point): LogReader {
  const found: Findings = {};
  const { reader, degraded } = engines[subject.settings.engine];
  const readOwn = reader(subject, point, found);
  return {
    found,
    read(line, isServing) {
      if (REQUEST_ECHO.test(line)) return;
      const [, asked, capacity, free] = TORCH_OOM.exec(line) ?? [];
      if (capacity) found.capacityBytes = bytesOf(capacity);
      if (degraded?.test(line))
        found.ruling = { outcome: "gpu-oom", message: "the server lacked memory for its GPU prefill path" };
      else if (!isServing) readOwn(line);
      else if (asked) found.lackedBytes ??= Math.max(0, bytesOf(asked) - bytesOf(free));
    },
  };
}

function bytesOf(size: string): number {
  return Number.parseFloat(size) * 1024 ** (["KiB", "MiB", "GiB"].indexOf(size.slice(-3)) + 1);
}

// Reads a trial's log: PyTorch's lines here, and the engine's own through its adapter.
import { GIB, KIB, MIB } from "@llmkit/core";
import { anyEngineLog, anyOf } from "@llmkit/engines";
import type { TuningSubject } from "../options.js";
import type { LogFindings, TrialPoint } from "./adapter.js";
import { adapterOf } from "./list.js";

const TORCH_OOM =
  /Tried to allocate ([\d.]+ \w+)\. GPU \d+ has a total capac\w+ of ([\d.]+ \w+) of which ([\d.]+ \w+) is free/;
/** PyTorch writes a smaller size in bytes. */
const TORCH_UNITS: Record<string, number> = { KiB: KIB, MiB: MIB, GiB: GIB };
/** A request's text may be in the log too, and can say anything. */
const REQUEST_ECHO = anyOf(anyEngineLog.requestEchoes);

export interface LogReader {
  found: LogFindings;
  /** `isServing` says that the server has been ready. */
  read(line: string, isServing: boolean): void;
}

export function readLog(subject: TuningSubject, point: TrialPoint): LogReader {
  const found: LogFindings = {};
  const adapter = adapterOf(subject.settings.engine);
  const readStartLine = adapter.logReader(subject, point, found);
  return {
    found,
    read(line, isServing) {
      if (REQUEST_ECHO.test(line)) return;
      const [, asked, capacity, free] = TORCH_OOM.exec(line) ?? [];
      if (capacity) found.capacityBytes = bytesOf(capacity);
      if (adapter.degradedLine?.test(line)) {
        found.failure = { outcome: "gpu-oom", message: "the server lacked memory for its GPU prefill path" };
      } else if (!isServing) {
        readStartLine(line);
      } else if (asked) {
        found.lackedBytes ??= Math.max(0, bytesOf(asked) - bytesOf(free));
      }
    },
  };
}

/** Reads a size such as `1.50 GiB`. It may not be a whole number of bytes, which core's `parseSize` demands. */
function bytesOf(size: string): number {
  const [, unit] = size.split(" ");
  return Number.parseFloat(size) * (TORCH_UNITS[unit] ?? 1);
}

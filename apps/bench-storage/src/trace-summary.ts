// What the command prints of the trace workload.
import { formatTable, metricFormatter, provenance } from "@llmkit/cli-kit";
import { formatBytes } from "@llmkit/core";
import type { Case } from "@llmkit/results";

/** Such as `0.375x`. */
export function formatSpeedUp(speedUp: number): string {
  return `${Number(speedUp.toPrecision(3))}x`;
}

export function traceLines(result: Case): string[] {
  const { metrics, params } = result;
  if (!metrics.speed_up) return [];
  const show = metricFormatter(result);
  const tier =
    params.capacityBytes === undefined
      ? "with room for it all"
      : `of ${formatBytes(Number(params.capacityBytes))}`;
  const work = `${show("replayed_loads", "loads", 0)} in ${show("replayed_percent", "", 1)}% of the trace`;
  const rates = `${show("replayed_read_gib_per_s", "GiB/s", 3)} read, ${show("replayed_write_gib_per_s", "GiB/s", 3)} written`;
  const lines = [
    `Trace: ${params.trace}; a tier ${tier} holds ${show("hit_percent", "", 1)}% of the prompt tokens`,
    `Replay at ${formatSpeedUp(metrics.speed_up.value)}: ${work}`,
    `Asked of the disk: ${show("replayed_requests_per_s", "requests/s")}, ${rates}`,
  ];
  if (metrics.load_time_p50_ms) {
    const times = [50, 90, 99].map(
      (percentile) => `p${percentile} ${show(`load_time_p${percentile}_ms`, "ms", 1)}`,
    );
    lines.push(
      `Load time: ${times.join(", ")}; ${show("load_late_percent", "", 1)}% over ${params.maxLoadMs} ms`,
    );
  }
  if (params.speedUp !== undefined) return lines;
  const limit = `${params.loadPercentile}% of the loads within ${params.maxLoadMs} ms`;
  return [...lines, `Highest speed-up with ${limit}: ${describeHighest(result)}`];
}

function describeHighest({ metrics: { max_speed_up, failed_speed_up } }: Case): string {
  if (!max_speed_up) return "not found";
  return `${formatSpeedUp(max_speed_up.value)} (${formatSpeedUp(failed_speed_up.value)} failed)`;
}

/** Several cases side by side. */
export function traceTable(cases: Case[]): string[] {
  const rows = cases.map((result) => {
    const show = metricFormatter(result);
    const figures = ["speed_up", "max_speed_up", "load_time_p50_ms", "load_time_p90_ms"].map((name) =>
      show(name),
    );
    return [result.name, provenance(result), ...figures];
  });
  return formatTable(["case", "source", "replayed at", "highest", "load p50 ms", "p90 ms"], rows, 2);
}

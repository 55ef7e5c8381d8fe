// Each client's unmodified command line, on /v1/completions, with whatever it can leave out turned off.
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { inTempFolder } from "../files.js";
import {
  aiperf,
  cpuSecondsOf,
  type Flags,
  gpt2Tokenizer,
  readServed,
  servingArgs,
  sglangPython,
  toArgs,
} from "./programs.js";
import type { Prompts } from "./prompts.js";

export interface Load {
  url: string;
  model: string;
  prompts: Prompts;
  concurrency: number;
  /** The untimed requests that go first. bench-serving sends at least one, which is its probe. */
  warmUps: number;
  extraBody?: Record<string, unknown>;
  /** The server closes a connection after a stream, though it has promised to keep it. */
  dropsConnections?: boolean;
}

/** What a client says of its run. Times are medians. */
export interface Report {
  requests: number;
  inputTokens: number;
  outputTokens: number;
  ttftMs: number;
  tpotMs: number;
  e2eMs: number;
}

export interface Client {
  command(load: Load, folder: string): string[];
  read(json: string): Report;
}

const REPORT = "report.json";

const ours: Client = {
  command: ({ url, model, prompts, concurrency, warmUps, extraBody = {} }, folder) => [
    process.execPath,
    ...servingArgs(url, {
      backend: "openai",
      model,
      "dataset-path": prompts.jsonl,
      "reuse-prompts": true,
      "num-prompts": prompts.count,
      "max-concurrency": concurrency,
      "warmup-requests": Math.max(1, warmUps),
      "extra-request-body": JSON.stringify(extraBody),
      "no-sample": true,
      output: join(folder, REPORT),
    }),
  ],
  read(json) {
    const { metric } = readServed(json);
    return {
      requests: metric("completed"),
      inputTokens: metric("input_tokens"),
      outputTokens: metric("output_tokens"),
      ttftMs: metric("ttft_p50_ms"),
      tpotMs: metric("tpot_p50_ms"),
      e2eMs: metric("e2e_p50_ms"),
    };
  },
};

const aiperfClient: Client = {
  command: ({ url, model, prompts, concurrency, warmUps, extraBody }, folder) => [
    aiperf,
    "profile",
    ...toArgs({
      url,
      model,
      tokenizer: "openai-community/gpt2",
      "endpoint-type": "completions",
      streaming: true,
      "input-file": prompts.jsonl,
      "custom-dataset-type": "single_turn",
      "dataset-sampling-strategy": "sequential",
      "request-count": prompts.count,
      concurrency,
      ...(warmUps > 0 ? { "warmup-request-count": warmUps } : {}),
      "extra-inputs": JSON.stringify({ temperature: 0, ignore_eos: true, ...extraBody }),
      "use-server-token-count": true,
      "export-level": "summary",
      "ui-type": "none",
      "no-gpu-telemetry": true,
      "no-server-metrics": true,
      "artifact-dir": folder,
      "profile-export-prefix": "report",
    }),
  ],
  read(json) {
    const report = JSON.parse(json);
    return {
      requests: report.request_count.avg,
      inputTokens: report.total_isl.avg,
      outputTokens: report.total_osl.avg,
      ttftMs: report.time_to_first_token.p50,
      // aiperf's ITL is a mean for each request, which the others call TPOT.
      tpotMs: report.inter_token_latency.p50,
      e2eMs: report.request_latency.p50,
    };
  },
};

function sglang(module: string, flagsFor?: (load: Load) => Flags): Client {
  return {
    command: (load, folder) => [
      sglangPython,
      "-m",
      `sglang.benchmark.${module}`,
      ...toArgs({
        backend: "sglang-oai",
        "base-url": load.url,
        model: gpt2Tokenizer,
        tokenizer: gpt2Tokenizer,
        "served-model-name": load.model,
        "dataset-name": "sharegpt",
        "dataset-path": load.prompts.sharegpt,
        "num-prompts": load.prompts.count,
        "max-concurrency": load.concurrency,
        "warmup-requests": load.warmUps,
        "extra-request-body": JSON.stringify(load.extraBody ?? {}),
        "disable-tqdm": true,
        "output-file": join(folder, REPORT),
        ...flagsFor?.(load),
      }),
    ],
    read(json) {
      // Python writes an unlimited rate as a bare Infinity, which is not JSON.
      const report = JSON.parse(json.replaceAll(": Infinity", ": null"));
      return {
        requests: report.completed,
        inputTokens: report.total_input_tokens,
        outputTokens: report.total_output_tokens,
        ttftMs: report.median_ttft_ms,
        tpotMs: report.median_tpot_ms,
        e2eMs: report.median_e2e_latency_ms,
      };
    },
  };
}

export const clients: Record<string, Client> = {
  llmkit: ours,
  aiperf: aiperfClient,
  "SGLang Python": sglang("server_traffic"),
  "SGLang Rust": sglang("rust_client", ({ dropsConnections }) => ({
    "disable-retokenize": true,
    // With one thread, the client pays for no hand-over between threads.
    "worker-threads": 1,
    // This client would count a request sent on a dropped connection as failed.
    ...(dropsConnections ? { header: "Connection: close" } : {}),
  })),
};

export function runClient(client: Client, load: Load): Promise<Report & { cpuSeconds: number }> {
  return inTempFolder(async (folder) => {
    const cpuSeconds = await cpuSecondsOf(client.command(load, folder));
    return { ...client.read(readFileSync(join(folder, REPORT), "utf8")), cpuSeconds };
  });
}

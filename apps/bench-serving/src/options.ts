import { UsageError } from "@llmkit/cli-kit";
import type { ServingBenchmarkOptions } from "@llmkit/load";
import type { Flags } from "./flags.js";

/** The flags that are the library's options of the same name, in camel case. */
const passedOn = [
  ...["backend", "model", "served-model-name", "insecure", "seed", "repeat", "tag", "sample", "workers"],
  ...[
    "num-prompts",
    "max-concurrency",
    "request-rate",
    "arrival",
    "burstiness",
    "warmup-requests",
    "flush-cache",
  ],
  ...["ttft-ms", "tpot-ms", "search-rate", "search-percentile", "temperature", "extra-request-body"],
  ...["dataset-name", "dataset-path", "random-input-len", "random-output-len", "random-range-ratio"],
  ...[
    "gsp-num-groups",
    "gsp-prompts-per-group",
    "gsp-system-prompt-len",
    "gsp-question-len",
    "gsp-output-len",
  ],
  ...["gsp-range-ratio", "sharegpt-output-len", "sharegpt-context-len", "mooncake-slowdown-factor"],
  ...["mooncake-block-size", "num-turns", "output-len", "tokenize-prompt"],
] as (keyof Flags)[];

export function toOptions(args: Flags): ServingBenchmarkOptions {
  if (args.nonce && args["reuse-prompts"]) throw new UsageError("give --nonce or --reuse-prompts, not both");
  if (args["output-details"] && !args["output-file"])
    throw new UsageError("--output-details needs --output-file");
  if (args.simulate && (args["base-url"] ?? args.host ?? args.port) !== undefined) {
    throw new UsageError("--simulate starts its own server, so it takes no --base-url, --host or --port");
  }
  if (args["base-url"] && (args.host ?? args.port) !== undefined)
    throw new UsageError("give --base-url, or --host and --port, not both");
  if ((args.arrival ?? args.burstiness) !== undefined && !args["request-rate"] && !args["search-rate"]) {
    throw new UsageError("--arrival and --burstiness need a --request-rate");
  }
  const camel = (name: string): string => name.replace(/-(.)/g, (_, letter) => letter.toUpperCase());
  return {
    ...Object.fromEntries(
      passedOn.filter((name) => args[name] !== undefined).map((name) => [camel(name), args[name]]),
    ),
    baseUrl: args["base-url"] ?? defaultUrl(args),
    apiKey: args["api-key"],
    inheritedApiKey: process.env.OPENAI_API_KEY,
    headers: Object.fromEntries(args.header ?? []),
    tokenizer: args.tokenizer,
    readyTimeoutMs: args["ready-check-timeout-sec"],
    timeoutMs: args.timeout,
    durationMs: args.duration,
    nonce: args["reuse-prompts"] ? false : args.nonce,
    stream: !args["disable-stream"],
    ignoreEos: !args["disable-ignore-eos"],
    keepText: Boolean(args["sglang-table"] || args["output-file"]),
  };
}

function defaultUrl({ host = "127.0.0.1", port, backend }: Flags): string {
  const usual = backend?.startsWith("vllm") ? 8000 : backend === "llama-server" ? 8080 : 30_000;
  if (port !== undefined && (port < 1 || port > 65_535))
    throw new UsageError("--port must be from 1 to 65535");
  return `http://${/^[\da-f:]*:[\da-f:]*:[\da-f.:]*$/i.test(host) ? `[${host}]` : host}:${port ?? usual}`;
}

import {
  decimal,
  flag,
  type InferredOptionTypes,
  integer,
  listOf,
  oneOf,
  type Parser,
  path,
  pathOrName,
  ranges,
  rankFlags,
  seconds,
  sharedFlags,
  toggle,
  word,
} from "@llmkit/cli-kit";

const sizes = listOf(integer);
const routing: Parser<string> = {
  expects: "uniform, skewed or a file",
  parse: (text) => oneOf("uniform", "skewed").parse(text) ?? path.parse(text),
};

export const layerFlags = {
  model: flag("model", pathOrName, "A config.json, its folder or a hub name; the weights are seeded"),
  weights: flag("weights", path, "A safetensors checkpoint's folder"),
  "num-experts": flag("num-experts", integer, "Experts in a layer, without a config", 1),
  "num-layers": flag("num-layers", integer, "MoE layers, without a config", 1),
  "top-k": flag("top-k", integer, "Experts a token; a server then enforces it", "the model's"),
  layers: flag(
    "layers",
    ranges,
    "Layers to hold or measure, such as 0-3,8",
    "a server all; a run enough to outgrow the caches",
  ),
  experts: flag("experts", ranges, "Experts to hold or measure in each layer", "all"),
  protocol: flag("protocol", oneOf("v0", "v1", "v2"), "v0, v1 or v2", "v2 for a layer, v0 for one expert"),
  routing: flag("routing", routing, "uniform, skewed, or a recording to replay", "uniform"),
  skew: flag("skew", decimal, "Zipf exponent of skewed routing", 1),
  workers: flag("workers", listOf(word), "Servers to spread the layer over, as host:port,host:port"),
  "num-workers": flag("num-workers", integer, "Servers to start and spread it over", 1),
  "instance-id": flag("instance-id", word, "Sent in v1 and v2; a server then enforces it"),
  "model-name": flag("model-name", word, "What v1's expert ids start with", "model"),
  "bare-worker": toggle("v1 as a worker speaks it, one expert a token, and not as a controller"),
} as const;

export const networkFlags = {
  "tls-cert": flag("tls-cert", path, "The server's certificate chain, in PEM"),
  "tls-key": flag("tls-key", path, "Its private key"),
  tls: toggle("Connect with TLS"),
  "tls-ca": flag("tls-ca", path, "Connect with TLS, and trust this certificate"),
  insecure: toggle("Connect with TLS, and accept any certificate"),
  "api-key": flag(
    "api-key",
    { ...word, secret: true },
    "Bearer token to demand or send",
    "$LLMKIT_EXPERT_API_KEY",
  ),
  "metrics-port": flag("metrics-port", integer, "Serve Prometheus metrics there"),
  "drain-timeout": flag("drain-timeout", seconds, "Seconds that a stopping server gives its requests", 30),
} as const;

export const flags = {
  mode: flag("mode", oneOf("server", "client", "both"), "server, client or both", "both"),
  host: flag("host", word, "Address to listen on, or of the server to measure", "localhost"),
  port: flag("port", integer, "Server port; 0 lets the server pick a free one", 50051),
  "batch-size": flag("batch-size", sizes, "Tokens in a request; a list such as 1,32,128 sweeps", 32),
  "hidden-size": flag("hidden-size", sizes, "Hidden size, or a list", 4096),
  "intermediate-size": flag("intermediate-size", sizes, "Intermediate size, or a list", 11008),
  dtype: flag(
    "dtype",
    listOf(oneOf("fp32", "bf16", "fp16")),
    "fp32, bf16 or fp16, or a list",
    "the model's, or fp32",
  ),
  "num-requests": flag("num-requests", integer, "Timed requests in each repeat", 100),
  "num-threads": flag("num-threads", sizes, "Requests in flight at once, or a list", "4; for a layer 1"),
  warmup: flag("warmup", integer, "Untimed requests before each case", 5),
  timeout: flag("timeout", seconds, "Seconds to wait for each reply", 60),
  backend: flag("backend", oneOf("auto", "native", "tfjs", "wasm"), "auto, native, tfjs or wasm", "auto"),
  device: flag("device", word, "auto, cpu, cuda or cuda:N", "auto"),
  "compute-threads": flag("compute-threads", integer, "Threads that compute", "the CPU quota"),
  kernel: flag(
    "kernel",
    oneOf("avx512-bf16", "avx512", "avx2", "neon", "portable"),
    "avx512-bf16, avx512, avx2, neon or portable",
    "the fastest",
  ),
  "numa-node": flag("numa-node", integer, "Keep the compute threads and the weights on this node"),
  verify: {
    type: "boolean",
    describe: "Check answers; --no-verify skips the reference",
    defaultDescription: "on",
  },
  merge: {
    type: "boolean",
    describe: "Run waiting requests in one pass; --no-merge turns it off",
    defaultDescription: "on",
  },
  "max-queue": flag("max-queue", integer, "Requests the server holds before it refuses more", 1024),
  ...sharedFlags,
  ...layerFlags,
  ...networkFlags,
  ...rankFlags,
} as const;

export const flagNames = { timeoutMs: "timeout", drainMs: "drain-timeout" };

export type Flags = InferredOptionTypes<typeof flags>;

export function modeOf({ mode, workers }: Flags): "server" | "client" | "both" {
  return mode ?? (workers ? "client" : "both");
}

/** The flags given that the mode has no use for. They are accepted, so that one command line serves both sides. */
export function unusedFlags(args: Flags): string[] {
  const trust = ["tls", "tls-ca", "insecure"] as const;
  const unused: Record<ReturnType<typeof modeOf>, (keyof Flags)[]> = {
    server: [
      ...(["batch-size", "num-requests", "num-threads", "warmup", "timeout", "repeat", "verify"] as const),
      ...(["protocol", "routing", "skew", "workers", "num-workers", "model-name", ...trust] as const),
      ...(Object.keys(rankFlags) as (keyof typeof rankFlags)[]),
    ],
    client: [
      ...(["backend", "device", "compute-threads", "kernel", "numa-node", "merge", "max-queue"] as const),
      ...(["num-workers", "tls-cert", "tls-key", "metrics-port", "drain-timeout"] as const),
    ],
    both: [...trust],
  };
  return unused[modeOf(args)].filter((name) => args[name] !== undefined).map((name) => `--${name}`);
}

/** The options that the server and the benchmark share. */
export function commonOptions(args: Flags) {
  const { host, port, seed, backend, device, kernel, merge, model, weights, layers, experts } = args;
  return {
    ...{ host, port, seed, backend, device, kernel, merge, model, weights, layers, experts },
    computeThreads: args["compute-threads"],
    numaNode: args["numa-node"],
    maxQueue: args["max-queue"],
    numExperts: args["num-experts"],
    numLayers: args["num-layers"],
    topK: args["top-k"],
    instanceId: args["instance-id"],
    bareWorker: args["bare-worker"],
    tlsCert: args["tls-cert"],
    tlsKey: args["tls-key"],
    apiKey: args["api-key"] ?? (process.env.LLMKIT_EXPERT_API_KEY?.trim() || undefined),
    metricsPort: args["metrics-port"],
    drainMs: args["drain-timeout"],
  };
}

// Serves the expert server's counters and latency histograms in Prometheus' text format.
import { createServer, type RequestListener } from "node:http";
import { createServer as createSecureServer } from "node:https";
import { type Listener, listen } from "../rpc/listen.js";
import type { Guard } from "../rpc/security.js";
import type { ServerStats } from "./counters.js";
import type { ExpertLoad } from "./held-experts.js";

/** The server's state, which is read at each scrape. */
export interface LiveReadings {
  stats(): ServerStats;
  loads(): ExpertLoad[];
  queued(): number;
  draining(): boolean;
  heldBytes: number;
}

/** `service` is the full name of the gRPC service that was called. */
export interface MetricsServer extends Listener {
  answered(service: string, requestMs: number, queueMs: number): void;
  failed(service: string, reason: string): void;
  computed(computeMs: number): void;
}

/** The histograms' buckets double from 122 µs to 64 s. */
const FIRST_BUCKET_SECONDS = 2 ** -13;
const BUCKET_COUNT = 20;

/** Serves `/metrics`, behind the same TLS and token as the experts. */
export async function startMetricsServer(
  host: string,
  port: number,
  guard: Guard,
  readings: LiveReadings,
): Promise<MetricsServer> {
  const { Counter, exponentialBuckets, Gauge, Histogram, Registry } = await import("prom-client");
  const registry = new Registry();
  const metricConfig = (name: string, help: string) => ({
    name: `llmkit_expert_${name}`,
    help,
    registers: [registry],
  });
  const timeHistogram = (name: string, help: string) =>
    new Histogram({
      ...metricConfig(`${name}_seconds`, help),
      buckets: exponentialBuckets(FIRST_BUCKET_SECONDS, 2, BUCKET_COUNT),
    });
  const requests = new Counter({
    ...metricConfig("requests_total", "Requests that have ended"),
    labelNames: ["protocol", "outcome"],
  });
  const requestTimes = timeHistogram("request", "From a message's arrival until its reply is ready");
  const queueTimes = timeHistogram("queue", "An answered request's wait for its pass");
  const passTimes = timeHistogram("pass", "The compute time of each pass");
  const tokens = new Counter(metricConfig("tokens_total", "Tokens answered"));
  const routed = new Counter({
    ...metricConfig("routed_tokens_total", "Tokens answered by each expert"),
    labelNames: ["layer", "expert"],
  });
  const queued = new Gauge(metricConfig("requests_in_progress", "Requests that hold a place in the queue"));
  const draining = new Gauge(metricConfig("draining", "1 once the server refuses new requests"));
  new Gauge(metricConfig("weight_bytes", "The weights held")).set(readings.heldBytes);

  function scrape(): Promise<string> {
    // The server keeps these totals itself, and a prom-client counter can only be reset and increased.
    tokens.reset();
    routed.reset();
    tokens.inc(readings.stats().tokens);
    for (const { tokens, ...labels } of readings.loads()) routed.inc(labels, tokens);
    queued.set(readings.queued());
    draining.set(Number(readings.draining()));
    return registry.metrics();
  }

  const respond: RequestListener = async ({ url = "", headers }, response) => {
    if (!guard.allows(headers.authorization)) {
      response.writeHead(401, { "www-authenticate": "Bearer" }).end();
    } else if (url.split("?")[0] !== "/metrics") {
      response.writeHead(404).end();
    } else {
      response.setHeader("content-type", registry.contentType).end(await scrape());
    }
  };
  const server = guard.tls ? createSecureServer(guard.tls, respond) : createServer(respond);
  const count = (service: string, outcome: string): void =>
    requests.inc({ protocol: /v\d/.exec(service)?.[0] ?? "v0", outcome });
  const listener = await listen(host, port, (socket) => server.emit("connection", socket), "metricsPort");
  return {
    ...listener,
    answered(service, requestMs, queueMs) {
      count(service, "ok");
      requestTimes.observe(requestMs / 1000);
      queueTimes.observe(queueMs / 1000);
    },
    failed: count,
    computed: (computeMs) => passTimes.observe(computeMs / 1000),
  };
}

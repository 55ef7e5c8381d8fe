import { createServer, type RequestListener } from "node:http";
import { createServer as createSecureServer } from "node:https";
import { type Listener, listen } from "../rpc/listen.js";
import type { Guard } from "../rpc/security.js";
import type { ServerStats } from "./counters.js";
import type { ExpertLoad } from "./held.js";

/** Read at each scrape. */
export interface Readings {
  stats(): ServerStats;
  loads(): ExpertLoad[];
  queued(): number;
  draining(): boolean;
  heldBytes: number;
}

/** Calls go by their gRPC service's name. */
export interface Monitor extends Listener {
  answered(service: string, requestMs: number, queueMs: number): void;
  failed(service: string, reason: string): void;
  computed(computeMs: number): void;
}

/** Serves `/metrics`, behind the same TLS and token as the experts. */
export async function startMonitor(
  host: string,
  port: number,
  guard: Guard,
  readings: Readings,
): Promise<Monitor> {
  const { Counter, exponentialBuckets, Gauge, Histogram, Registry } = await import("prom-client");
  const registry = new Registry();
  const about = (name: string, help: string) => ({
    name: `llmkit_expert_${name}`,
    help,
    registers: [registry],
  });
  const times = (name: string, help: string) =>
    new Histogram({ ...about(`${name}_seconds`, help), buckets: exponentialBuckets(2 ** -13, 2, 20) });
  const requests = new Counter({
    ...about("requests_total", "Requests that have ended"),
    labelNames: ["protocol", "outcome"],
  });
  const requestTimes = times("request", "From a message's arrival until its reply is ready");
  const queueTimes = times("queue", "An answered request's wait for its pass");
  const passTimes = times("pass", "The compute time of each pass");
  const tokens = new Counter(about("tokens_total", "Tokens answered"));
  const routed = new Counter({
    ...about("routed_tokens_total", "Tokens answered by each expert"),
    labelNames: ["layer", "expert"],
  });
  const queued = new Gauge(about("requests_in_progress", "Requests that hold a place in the queue"));
  const draining = new Gauge(about("draining", "1 once the server refuses new requests"));
  new Gauge(about("weight_bytes", "The weights held")).set(readings.heldBytes);

  function scrape(): Promise<string> {
    for (const counter of [tokens, routed]) counter.reset();
    tokens.inc(readings.stats().tokens);
    for (const { tokens, ...labels } of readings.loads()) routed.inc(labels, tokens);
    queued.set(readings.queued());
    draining.set(Number(readings.draining()));
    return registry.metrics();
  }

  const respond: RequestListener = async ({ url = "", headers }, response) => {
    if (!guard.allows(headers.authorization)) response.writeHead(401, { "www-authenticate": "Bearer" }).end();
    else if (url.split("?")[0] !== "/metrics") response.writeHead(404).end();
    else response.setHeader("content-type", registry.contentType).end(await scrape());
  };
  const server = guard.tls ? createSecureServer(guard.tls, respond) : createServer(respond);
  const count = (service: string, outcome: string): void =>
    requests.inc({ protocol: /v\d/.exec(service)?.[0] ?? "v0", outcome });
  return {
    ...(await listen(host, port, (socket) => server.emit("connection", socket), "metricsPort")),
    answered(service, requestMs, queueMs) {
      count(service, "ok");
      requestTimes.observe(requestMs / 1000);
      queueTimes.observe(queueMs / 1000);
    },
    failed: count,
    computed: (computeMs) => passTimes.observe(computeMs / 1000),
  };
}

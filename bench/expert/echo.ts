// The gRPC path alone, through the same server and channel as the product. Both ends share one process, as the peers' do.
import { once } from "node:events";
import { connect, createServer } from "node:http2";
import type { AddressInfo } from "node:net";
import { KIB } from "@llmkit/core";
import { ExpertComputation, ExpertForwardReplySchema, ExpertForwardRequestSchema } from "@llmkit/proto";
import { summarize } from "@llmkit/stats";
import { Admission } from "../../packages/expert/src/rpc/admission.js";
import { route } from "../../packages/expert/src/rpc/call.js";
import { callUnary } from "../../packages/expert/src/rpc/call-unary.js";
import { openChannel } from "../../packages/expert/src/rpc/channel.js";
import { serveGrpc } from "../../packages/expert/src/rpc/grpc-server.js";
import { type Comparison, interleave, median, ratios } from "../interleave.js";
import { startPythonPeer } from "./programs.js";

/** One token of Qwen3-30B-A3B in bf16. */
const TOKEN_BYTES = 4 * KIB;
const BATCH_BYTES = 512 * KIB;
const CALLS_PER_ROUND = 400;
const ROUNDS = 9;
const QUEUE_LENGTH = 16;
/** A call may take twice as long as a bare exchange. */
const BARE_TARGET = 0.5;

interface Echo {
  /** Resolves to the length of the reply. */
  send(payload: Buffer): Promise<number>;
  close(): Promise<void>;
}

async function startGrpcEcho(): Promise<Echo> {
  const { forward } = ExpertComputation.method;
  const admission = new Admission(QUEUE_LENGTH, 2 * QUEUE_LENGTH * BATCH_BYTES);
  const echo = route(forward, async ({ tensor }, call) => {
    call.attachment = { field: ExpertForwardReplySchema.field.outputTensor, pieces: [tensor] };
    return {};
  });
  const server = await serveGrpc({
    host: "127.0.0.1",
    port: 0,
    admit: () => admission.admit(),
    routes: [echo],
  });
  const channel = openChannel("127.0.0.1", server.port);
  return {
    async send(payload) {
      const attachment = { field: ExpertForwardRequestSchema.field.tensor, pieces: [payload] };
      const { message } = await callUnary(channel, forward, {}, { attachment, timeoutMs: 60_000 });
      return message.outputTensor.length;
    },
    close() {
      channel.close();
      return server.close();
    },
  };
}

/** node:http2 with nothing on top: no framing, no trailers and no deadline. */
async function startBareEcho(): Promise<Echo> {
  const server = createServer().on("stream", (stream) => {
    const chunks: Buffer[] = [];
    stream.on("data", (chunk: Buffer) => chunks.push(chunk));
    stream.on("end", () => {
      stream.respond();
      stream.end(Buffer.concat(chunks));
    });
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  const session = connect(`http://127.0.0.1:${(server.address() as AddressInfo).port}`);
  return {
    send: (payload) =>
      new Promise((resolve, reject) => {
        const stream = session.request({ ":method": "POST" });
        let length = 0;
        stream.on("data", (chunk: Buffer) => {
          length += chunk.length;
        });
        stream.on("end", () => resolve(length));
        stream.on("error", reject);
        stream.end(payload);
      }),
    async close() {
      session.close();
      await once(server.close(), "close");
    },
  };
}

async function timeCalls(echo: Echo, size: number): Promise<number[]> {
  const payload = Buffer.alloc(size, 1);
  const times: number[] = [];
  while (times.length < CALLS_PER_ROUND) {
    const started = performance.now();
    const length = await echo.send(payload);
    times.push(performance.now() - started);
    if (length !== size) throw new Error("the echo came back short");
  }
  return times;
}

/** The mean counts garbage collection, which the median mostly misses. */
function compare(
  size: number,
  peer: string,
  ours: number[][],
  theirs: number[][],
  target: number,
): Comparison[] {
  return (["p50", "mean"] as const).map((statistic) => {
    const ourMs = ours.map((times) => summarize(times)[statistic]);
    const theirMs = theirs.map((times) => summarize(times)[statistic]);
    const figures = `llmkit ${median(ourMs).toFixed(3)}, ${peer} ${median(theirMs).toFixed(3)} ms`;
    return { name: `${size / KIB} KiB, ${statistic}`, figures, ratios: ratios(theirMs, ourMs), target };
  });
}

export async function compareEcho(): Promise<Comparison[]> {
  const grpc = await startGrpcEcho();
  const bare = await startBareEcho();
  const python = startPythonPeer("echo");
  const comparisons: Comparison[] = [];
  try {
    for (const size of [TOKEN_BYTES, BATCH_BYTES]) {
      const contenders: Record<string, () => Promise<number[]>> = {
        grpcio: () => python.ask<number[]>({ size, count: CALLS_PER_ROUND }),
        ours: () => timeCalls(grpc, size),
        ...(size === TOKEN_BYTES && { bare: () => timeCalls(bare, size) }),
      };
      // One round warms every side up.
      await interleave(1, contenders);
      const samples = await interleave(ROUNDS, contenders);
      comparisons.push(...compare(size, "grpcio", samples.ours, samples.grpcio, 1));
      if (samples.bare)
        comparisons.push(...compare(size, "node:http2", samples.ours, samples.bare, BARE_TARGET));
    }
    return comparisons;
  } finally {
    await Promise.all([grpc.close(), bare.close(), python.stop()]);
  }
}

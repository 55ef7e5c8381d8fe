// The gRPC path alone, through the same server and channel as the product. Both ends share one process, as
// the peer's do.
import { KIB } from "@llmkit/core";
import { ExpertComputation, ExpertForwardReplySchema, ExpertForwardRequestSchema } from "@llmkit/proto";
import { summarize } from "@llmkit/stats";
import { Admission } from "../../packages/expert/src/rpc/admission.js";
import { callOf } from "../../packages/expert/src/rpc/call.js";
import { openChannel } from "../../packages/expert/src/rpc/channel.js";
import { serveGrpc } from "../../packages/expert/src/rpc/grpc-server.js";
import { type Comparison, interleave, median, ratios } from "../interleave.js";
import { startPythonPeer } from "./programs.js";

const PAYLOAD_BYTES = 512 * KIB;
const CALLS_PER_ROUND = 400;
const ROUNDS = 9;
const QUEUE_LENGTH = 16;

export async function compareEcho(): Promise<Comparison[]> {
  const admission = new Admission(QUEUE_LENGTH, QUEUE_LENGTH * PAYLOAD_BYTES);
  const server = await serveGrpc({
    host: "127.0.0.1",
    port: 0,
    admit: () => admission.admit(),
    routes: (router) =>
      router.service(ExpertComputation, {
        forward({ tensor }, context) {
          callOf(context).attachment = {
            field: ExpertForwardReplySchema.field.outputTensor,
            pieces: [tensor],
          };
          return {};
        },
      }),
  });
  const channel = openChannel(`127.0.0.1:${server.port}`);
  const attachment = {
    field: ExpertForwardRequestSchema.field.tensor,
    pieces: [Buffer.alloc(PAYLOAD_BYTES, 1)],
  };
  const peer = startPythonPeer("echo");

  async function timeOurs(): Promise<number[]> {
    const times: number[] = [];
    while (times.length < CALLS_PER_ROUND) {
      const started = performance.now();
      const { message } = await channel
        .transport(attachment)
        .unary(ExpertComputation.method.forward, undefined, 60_000, {}, {});
      times.push(performance.now() - started);
      if (message.outputTensor.length !== PAYLOAD_BYTES) throw new Error("the echo came back short");
    }
    return times;
  }

  try {
    const contenders = {
      theirs: () => peer.ask<number[]>({ size: PAYLOAD_BYTES, count: CALLS_PER_ROUND }),
      ours: timeOurs,
    };
    // One round warms both sides up.
    await interleave(1, contenders);
    const samples = await interleave(ROUNDS, contenders);
    // The mean counts garbage collection, which the median mostly misses.
    return (["p50", "mean"] as const).map((statistic) => {
      const ours = samples.ours.map((times) => summarize(times)[statistic]);
      const theirs = samples.theirs.map((times) => summarize(times)[statistic]);
      const figures = `llmkit ${median(ours).toFixed(2)}, grpcio ${median(theirs).toFixed(2)} ms`;
      return { name: `512 KiB, ${statistic}`, figures, ratios: ratios(theirs, ours), target: 1 };
    });
  } finally {
    channel.close();
    await Promise.all([server.close(), peer.stop()]);
  }
}

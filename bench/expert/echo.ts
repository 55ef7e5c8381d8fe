// The gRPC path alone, through the same server and channel as the product. Both ends share one process, as
// the peer's do.
import { ExpertComputation, ExpertForwardReplySchema, ExpertForwardRequestSchema } from "@llmkit/proto";
import { summarize } from "@llmkit/stats";
import { Admission } from "../../packages/expert/src/rpc/admission.js";
import { openChannel } from "../../packages/expert/src/rpc/channel.js";
import { callOf, serveGrpc } from "../../packages/expert/src/rpc/grpc-server.js";
import { type Comparison, interleave, median, ratios } from "../interleave.js";
import { startPythonPeer } from "./programs.js";

const SIZE = 512 * 1024;
const COUNT = 400;

export async function compareEcho(): Promise<Comparison[]> {
  const admission = new Admission(16, 16 * SIZE);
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
  const attachment = { field: ExpertForwardRequestSchema.field.tensor, pieces: [Buffer.alloc(SIZE, 1)] };
  const peer = startPythonPeer("echo");

  async function timeOurs(): Promise<number[]> {
    const times: number[] = [];
    while (times.length < COUNT) {
      const started = performance.now();
      const { message } = await channel
        .transport(attachment)
        .unary(ExpertComputation.method.forward, undefined, 60_000, {}, {});
      times.push(performance.now() - started);
      if (message.outputTensor.length !== SIZE) throw new Error("the echo came back short");
    }
    return times;
  }

  try {
    const contenders = { theirs: () => peer.ask<number[]>({ size: SIZE, count: COUNT }), ours: timeOurs };
    await interleave(1, contenders);
    const samples = await interleave(9, contenders);
    // The mean counts garbage collection, which the median mostly misses.
    return (["p50", "mean"] as const).map((statistic) => {
      const [ours, theirs] = [samples.ours, samples.theirs].map((rounds) =>
        rounds.map((ms) => summarize(ms)[statistic]),
      );
      const figures = `llmkit ${median(ours).toFixed(2)}, grpcio ${median(theirs).toFixed(2)} ms`;
      return { name: `512 KiB, ${statistic}`, figures, ratios: ratios(theirs, ours), target: 1 };
    });
  } finally {
    channel.close();
    await Promise.all([server.close(), peer.stop()]);
  }
}

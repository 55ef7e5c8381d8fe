import { Code, ConnectError, type ConnectRouter, type HandlerContext } from "@connectrpc/connect";
import { ExpertComputation, ExpertForwardReplySchema } from "@llmkit/proto";
import { decodeTorch, encodeTorchPieces, TensorError } from "@llmkit/tensor";
import type { Expert } from "../backends/types.js";
import { countTokens } from "../backends/wrap-driver.js";
import { ExpertError } from "../error.js";
import { callOf } from "../rpc/grpc-server.js";
import { MAX_TENSOR_BYTES } from "../rpc/limits.js";
import {
  formatInfo,
  formatTiming,
  INFO_HEADER,
  type ServerInfo,
  TIMING_HEADER,
  WARMUP_HEADER,
} from "../rpc/metadata.js";
import type { Batcher } from "./batcher.js";
import type { Counters } from "./counters.js";

export interface Served {
  expert: Expert;
  info: ServerInfo;
  batcher: Batcher;
  counters: Counters;
}

/** There is one expert, so `layer` and `idx` select nothing. */
export function routeProtocolV0(router: ConnectRouter, served: Served): void {
  const info = formatInfo(served.info);
  router.service(ExpertComputation, {
    async forward({ tensor }, context) {
      const warmup = context.requestHeader.has(WARMUP_HEADER);
      // On every reply, so that a client notices another server behind the address. HTTP/2 sends it only once.
      context.responseHeader.set(INFO_HEADER, info);
      const counters = warmup ? undefined : served.counters;
      const began = performance.now();
      let tokens: number | undefined;
      counters?.begin(began);
      try {
        tokens = await answer(tensor, context, served);
        return {};
      } catch (error) {
        throw toStatus(error);
      } finally {
        counters?.end(began, performance.now(), tokens);
      }
    },
  });
}

/** Attaches the output to the reply, and returns its token count. */
async function answer(
  bytes: Uint8Array,
  context: HandlerContext,
  { expert, batcher }: Served,
): Promise<number> {
  const call = callOf(context);
  const began = performance.now();
  const input = decodeTorch(bytes, { maxBytes: MAX_TENSOR_BYTES });
  const tokens = countTokens(input, expert.hiddenSize);
  call.ticket.hold(Math.max(bytes.length, input.data.length));

  const decoded = performance.now();
  const { output, computeMs, passTokens } = await batcher.submit({ expert, input }, tokens, context.signal);
  const computed = performance.now();
  call.attachment = { field: ExpertForwardReplySchema.field.outputTensor, pieces: encodeTorchPieces(output) };

  const serializationMs = decoded - began + (performance.now() - computed);
  const queueMs = Math.max(0, computed - decoded - computeMs);
  context.responseHeader.set(
    TIMING_HEADER,
    formatTiming({ serializationMs, queueMs, computeMs, passTokens }),
  );
  return tokens;
}

function toStatus(error: unknown): ConnectError {
  if (error instanceof TensorError) {
    return new ConnectError(
      error.message,
      error.code === "too-large" ? Code.ResourceExhausted : Code.InvalidArgument,
    );
  }
  if (error instanceof ExpertError && error.code === "invalid-input") {
    return new ConnectError(error.message, Code.InvalidArgument);
  }
  return ConnectError.from(error, Code.Internal);
}

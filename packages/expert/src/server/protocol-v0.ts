import type { ConnectRouter } from "@connectrpc/connect";
import { ExpertComputation, ExpertForwardReplySchema, type ExpertForwardRequest } from "@llmkit/proto";
import { decodeTorch, encodeTorchPieces } from "@llmkit/tensor";
import { MAX_TENSOR_BYTES } from "../rpc/limits.js";
import { type Decoded, type Served, serveCall } from "./serve-call.js";

export function routeProtocolV0(router: ConnectRouter, served: Served): void {
  router.service(ExpertComputation, {
    async forward(request, context) {
      const refusal = await serveCall(context, served, () => decode(request, served));
      if (refusal) throw refusal.toStatus();
      return {};
    },
  });
}

function decode(request: ExpertForwardRequest, { held, isLone }: Served): Decoded {
  const input = decodeTorch(request.tensor, { maxBytes: MAX_TENSOR_BYTES });
  // Clients of the Python benchmark send any numbers, since its server ignores them.
  const { layer, idx } = isLone ? { layer: 0, idx: 0 } : request;
  return {
    layer,
    ids: Int32Array.of(idx),
    job: held.oneExpert(layer, idx, input),
    bytes: Math.max(request.tensor.length, input.data.length),
    encode: (output) => ({
      field: ExpertForwardReplySchema.field.outputTensor,
      pieces: encodeTorchPieces(output),
    }),
  };
}

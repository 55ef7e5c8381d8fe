// Protocol v0: a tensor in `torch.save`'s format goes through one expert.
import type { ConnectRouter } from "@connectrpc/connect";
import { ExpertComputation, ExpertForwardReplySchema, type ExpertForwardRequest } from "@llmkit/proto";
import { decodeTorch, encodeTorchPieces } from "@llmkit/tensor";
import { MAX_TENSOR_BYTES } from "../rpc/limits.js";
import { type DecodedRequest, type ServerState, serveCall } from "./serve-call.js";

export function routeProtocolV0(router: ConnectRouter, server: ServerState): void {
  router.service(ExpertComputation, {
    async forward(request, context) {
      const refusal = await serveCall(context, server, () => decode(request, server));
      if (refusal) throw refusal.toStatus();
      return {};
    },
  });
}

function decode(request: ExpertForwardRequest, { held, isSingleExpert }: ServerState): DecodedRequest {
  const input = decodeTorch(request.tensor, { maxBytes: MAX_TENSOR_BYTES });
  // Clients of the Python benchmark send any numbers, since its server ignores them.
  const { layer, idx } = isSingleExpert ? { layer: 0, idx: 0 } : request;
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

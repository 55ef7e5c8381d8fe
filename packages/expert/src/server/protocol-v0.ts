// Protocol v0: a tensor in `torch.save`'s format goes through one expert.
import { ExpertComputation, ExpertForwardReplySchema, type ExpertForwardRequest } from "@llmkit/proto";
import { decodeTorch, encodeTorchPieces } from "@llmkit/tensor";
import { type Route, route } from "../rpc/call.js";
import { MAX_TENSOR_BYTES } from "../rpc/limits.js";
import { type DecodedRequest, type ServerState, serveCall } from "./serve-call.js";

export function routeProtocolV0(server: ServerState): Route {
  return route(ExpertComputation.method.forward, async (request, call) => {
    const refusal = await serveCall(call, server, () => decode(request, server));
    if (refusal) throw refusal.toStatus();
    return {};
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

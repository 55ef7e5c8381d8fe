// Protocol v1: a safetensors input and each token's experts by name. The reply has every expert's output, unweighted.
import { formatBytes, messageOf } from "@llmkit/core";
import { ComputationServiceV1, type ForwardReq, ForwardRespSchema } from "@llmkit/proto";
import { decodeSafetensors, encodeSafetensorsPieces, type Tensor } from "@llmkit/tensor";
import { type Route, route } from "../rpc/call.js";
import { MAX_MESSAGE_BYTES, MAX_TENSOR_BYTES } from "../rpc/limits.js";
import { Refusal } from "../rpc/refusal.js";
import { checkRequirements, type DecodedRequest, quote, type ServerState, serveCall } from "./serve-call.js";

export function routeProtocolV1(server: ServerState): Route {
  return route(ComputationServiceV1.method.forward, async (request, call) => {
    const refusal = await serveCall(call, server, () => decode(request, server));
    if (refusal) throw refusal.toStatus();
    return {};
  });
}

function decode(
  { instanceId, sequences, tensor }: ForwardReq,
  { held, required, bareWorker }: ServerState,
): DecodedRequest {
  const input = readInput(tensor);
  checkRequirements(required, { instanceId, dtype: input.dtype });
  if (sequences.length === 0 || sequences.length !== input.shape[0]) {
    throw new Refusal(
      "invalid",
      `there are ${sequences.length} sequences for a tensor of shape [${input.shape.join(", ")}]`,
    );
  }
  const topK = sequences[0].experts.length;
  if (topK === 0 || sequences.some(({ experts }) => experts.length !== topK)) {
    throw new Refusal("invalid", "each sequence must name the same number of experts, and at least one");
  }
  // v1 cannot pad a token's slots, so a worker may be sent fewer experts for a token than the model's top-k.
  const maxTopK = bareWorker ? 1 : (required.topK ?? Infinity);
  if (topK > maxTopK) {
    throw new Refusal("invalid", `this worker takes a top-k of at most ${maxTopK}, not ${topK}`);
  }
  const replyBytes = topK * input.data.length;
  if (replyBytes > MAX_TENSOR_BYTES) {
    throw new Refusal(
      "too_large",
      `the reply would take ${formatBytes(replyBytes)}; the limit is ${formatBytes(MAX_MESSAGE_BYTES)}`,
    );
  }

  const { layer, ids } = readIds(sequences.flatMap(({ experts }) => experts));
  return {
    layer,
    ids,
    job: held.routed(layer, input, { topK, ids }),
    bytes: Math.max(tensor.length, replyBytes),
    encode: (output) => ({
      field: ForwardRespSchema.field.outputTensor,
      pieces: encodeSafetensorsPieces({ data: bareWorker ? { ...output, shape: input.shape } : output }),
    }),
  };
}

function readInput(bytes: Uint8Array): Tensor {
  try {
    return decodeSafetensors(bytes, "data");
  } catch (error) {
    throw new Refusal("invalid", `the tensor is unreadable as safetensors: ${messageOf(error)}`);
  }
}

/** Expert Kit names an expert `MODEL/lLAYER-eINDEX` or `LAYER_INDEX`. */
function parseExpertId(name: string): { layer: number; index: number } {
  const match = /\/l(\d{1,9})-e(\d{1,9})$/.exec(name) ?? /^(\d{1,9})_(\d{1,9})$/.exec(name);
  if (!match) {
    throw new Refusal("invalid", `the expert id ${quote(name)} is not MODEL/lLAYER-eINDEX or LAYER_INDEX`);
  }
  return { layer: Number(match[1]), index: Number(match[2]) };
}

function readIds(names: string[]): { layer: number; ids: Int32Array } {
  const { layer } = parseExpertId(names[0]);
  const ids = Int32Array.from(names, (name) => {
    const expert = parseExpertId(name);
    if (expert.layer !== layer) {
      throw new Refusal("invalid", `one request names layers ${layer} and ${expert.layer}`);
    }
    return expert.index;
  });
  return { layer, ids };
}

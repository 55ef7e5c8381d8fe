// Protocol v2: raw tensor bytes with expert ids and routing weights. The reply has each token's weighted sum. As with
// an Expert Kit worker, a malformed request gets a gRPC status, and any other refusal travels in the reply.
import { ComputationServiceV2, type ExecuteRequest, ExecuteResponseSchema } from "@llmkit/proto";
import { bytesPerElement, dtypes } from "@llmkit/tensor";
import { type Route, route } from "../rpc/call.js";
import { Refusal, reasons } from "../rpc/refusal.js";
import { wireDtypes } from "../rpc/wire-dtypes.js";
import { checkRequirements, type DecodedRequest, type ServerState, serveCall } from "./serve-call.js";

/** There is no controller, so no topology version is ever stale. */
export function routeProtocolV2(server: ServerState): Route {
  return route(ComputationServiceV2.method.execute, async (request, call) => {
    const refusal = await serveCall(call, server, () => decode(request, server));
    if (!refusal) return {};
    const { inReply } = reasons[refusal.reason];
    if (!inReply) throw refusal.toStatus();
    const value = { ...inReply, unavailableExpertIds: refusal.experts, diagnostic: refusal.message };
    return { result: { case: "error" as const, value } };
  });
}

function decode(request: ExecuteRequest, { held, hiddenSize, required }: ServerState): DecodedRequest {
  const { layerId: layer, tokenCount: tokens, hiddenDim, topK, hiddenStates: data } = request;
  const dtype = dtypes.find((each) => wireDtypes[each] === request.dtype);
  if (!dtype) {
    throw new Refusal("unsupported", `dtype ${request.dtype} is none of 1 (fp16), 2 (bf16) and 3 (fp32)`);
  }
  checkRequirements(required, { instanceId: String(request.instanceId), dtype });
  if (tokens === 0 || topK === 0) throw invalid("token_count and top_k must be at least 1");
  if (hiddenDim !== hiddenSize) throw invalid(`hidden_dim is ${hiddenDim}, but the model's is ${hiddenSize}`);
  if (required.topK !== undefined && topK !== required.topK) {
    throw invalid(`this worker takes a top_k of ${required.topK}, not ${topK}`);
  }
  const checkLength = (
    field: string,
    bytes: Uint8Array,
    valuesPerToken: number,
    valueBytes: number,
  ): void => {
    const expected = tokens * valuesPerToken * valueBytes;
    if (bytes.length === expected) return;
    throw invalid(
      `${field} has ${bytes.length} bytes, but ${tokens} x ${valuesPerToken} values take ${expected}`,
    );
  };
  checkLength("hidden_states", data, hiddenSize, bytesPerElement(dtype));
  checkLength("expert_ids", request.expertIds, topK, Int32Array.BYTES_PER_ELEMENT);
  checkLength("routing_weights", request.routingWeights, topK, Float32Array.BYTES_PER_ELEMENT);

  // The bytes are copied because a field may start at any offset, and a typed array must be aligned.
  const ids = new Int32Array(new Uint8Array(request.expertIds).buffer);
  const weights = new Float32Array(new Uint8Array(request.routingWeights).buffer);
  const faulty = weights.findIndex(
    (weight, slot) => !Number.isFinite(weight) || (ids[slot] === -1 && weight !== 0),
  );
  if (faulty >= 0) {
    const rule = ids[faulty] === -1 ? "0 in a slot of -1" : "finite";
    throw invalid(
      `token ${Math.floor(faulty / topK)} has a routing weight of ${weights[faulty]}, which must be ${rule}`,
    );
  }
  return {
    layer,
    ids,
    job: held.routed(layer, { dtype, shape: [tokens, hiddenSize], data }, { topK, ids, weights }),
    bytes: data.length + 2 * ids.byteLength,
    encode: (output) => ({ field: ExecuteResponseSchema.field.partialOutput, pieces: [output.data] }),
  };
}

function invalid(problem: string): Refusal {
  return new Refusal("invalid", problem);
}

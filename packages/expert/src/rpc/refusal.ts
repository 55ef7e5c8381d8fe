import { Code, ConnectError } from "@connectrpc/connect";
import { ExpertError } from "@llmkit/expert-compute";
import { ComputeErrorCode } from "@llmkit/proto";
import { TensorError } from "@llmkit/tensor";

type Reason = "busy" | "draining" | "not_held" | "invalid" | "too_large" | "unsupported";

interface WireForm {
  status: Code;
  /** What v2 puts in its reply, where it does not use the status. */
  inReply?: { code: ComputeErrorCode; retryable: boolean };
}

export const reasons: Record<Reason, WireForm> = {
  busy: {
    status: Code.ResourceExhausted,
    inReply: { code: ComputeErrorCode.COMPUTE_ERROR_BUSY, retryable: true },
  },
  draining: {
    status: Code.Unavailable,
    inReply: { code: ComputeErrorCode.COMPUTE_ERROR_DRAINING, retryable: true },
  },
  // The caller may retry, because another worker may hold the expert.
  not_held: {
    status: Code.NotFound,
    inReply: { code: ComputeErrorCode.COMPUTE_ERROR_EXPERT_NOT_READY, retryable: true },
  },
  invalid: { status: Code.InvalidArgument },
  too_large: { status: Code.ResourceExhausted },
  unsupported: {
    status: Code.InvalidArgument,
    inReply: { code: ComputeErrorCode.COMPUTE_ERROR_UNSUPPORTED, retryable: false },
  },
};

// Expert Kit's client rejects a diagnostic of over 1,024 bytes, and a character takes up to three.
const MAX_MESSAGE_LENGTH = 340;

/** A request that the server understood and will not run. */
export class Refusal extends Error {
  readonly reason: Reason;
  /** For `not_held`, the experts that this worker lacks. */
  readonly experts: number[];

  constructor(reason: Reason, message: string, experts: number[] = []) {
    // The round trip through UTF-8 replaces half of a surrogate pair that the cut may leave.
    super(Buffer.from(message.slice(0, MAX_MESSAGE_LENGTH)).toString());
    this.reason = reason;
    this.experts = experts;
  }

  /** Undefined for an error that is not the request's fault. */
  static from(error: unknown): Refusal | undefined {
    if (error instanceof Refusal) return error;
    if (error instanceof TensorError) {
      return new Refusal(error.code === "too-large" ? "too_large" : "invalid", error.message);
    }
    if (error instanceof ExpertError && error.code === "invalid-input") {
      return new Refusal("invalid", error.message);
    }
    return undefined;
  }

  toStatus(): ConnectError {
    return new ConnectError(this.message, reasons[this.reason].status);
  }
}

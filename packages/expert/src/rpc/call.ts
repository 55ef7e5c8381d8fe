import { createContextKey, type HandlerContext } from "@connectrpc/connect";
import type { Ticket } from "./admission.js";
import type { Attachment } from "./attachment.js";
import type { Refusal } from "./refusal.js";

/** What a gRPC method and the transport share during one call. */
export interface Call {
  ticket: Ticket;
  /** The reply's large field, which the method sets. */
  attachment?: Attachment;
  /** Set by the method or by the transport, whichever refuses the request. */
  refusal?: Refusal;
}

export const callKey = createContextKey<Call | undefined>(undefined);

export function callOf(context: HandlerContext): Call {
  return context.values.get(callKey) as Call;
}

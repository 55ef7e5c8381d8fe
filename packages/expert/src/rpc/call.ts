import type { IncomingHttpHeaders } from "node:http2";
import type { DescMessage, DescMethodUnary, MessageInitShape, MessageShape } from "@bufbuild/protobuf";
import type { Ticket } from "./admission.js";
import type { Attachment } from "./framing.js";
import type { Refusal } from "./refusal.js";

/** What a gRPC method and the transport share during one call. */
export interface Call {
  readonly service: string;
  readonly requestHeaders: IncomingHttpHeaders;
  readonly replyHeaders: Record<string, string>;
  /** Aborts when the caller goes, or its deadline passes. */
  readonly signal: AbortSignal;
  readonly ticket: Ticket;
  /** The reply's large field, which the method sets. */
  attachment?: Attachment;
  /** Set by the method, or by the transport, which then calls the method with an empty request. */
  refusal?: Refusal;
}

/** A unary method and what answers it. A `ConnectError` that `answer` throws becomes the call's status. */
export interface Route<Input extends DescMessage = DescMessage, Output extends DescMessage = DescMessage> {
  method: DescMethodUnary<Input, Output>;
  answer(request: MessageShape<Input>, call: Call): Promise<MessageInitShape<Output>>;
}

export function route<Input extends DescMessage, Output extends DescMessage>(
  method: DescMethodUnary<Input, Output>,
  answer: Route<Input, Output>["answer"],
): Route {
  return { method, answer };
}

export function pathOf({ parent, name }: DescMethodUnary): string {
  return `/${parent.typeName}/${name}`;
}

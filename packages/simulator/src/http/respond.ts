import type { ServerResponse } from "node:http";

export const simulatedHeader = { "llmkit-simulated": "1" };

/** A request that is answered with an error status. It never leaves the server. */
export class Refusal extends Error {
  constructor(
    readonly status: number,
    message: string,
    readonly param?: string,
  ) {
    super(message);
  }
}

/** SGLang finds a prompt too long only after it has begun the stream, so it refuses that one in an event. */
export class RefusalInStream extends Refusal {}

const errorTypes: Record<number, string> = {
  401: "AuthenticationError",
  404: "NotFoundError",
  429: "RateLimitError",
};

export function errorJson(status: number, message: string, param?: string): string {
  const type = errorTypes[status] ?? (status < 500 ? "BadRequestError" : "InternalServerError");
  return JSON.stringify({ error: { message, type, param: param ?? null, code: status } });
}

export function respond(
  response: ServerResponse,
  status: number,
  body: string,
  type = "application/json",
): void {
  response.writeHead(status, {
    ...simulatedHeader,
    "content-type": type,
    "content-length": Buffer.byteLength(body),
  });
  response.end(body);
}

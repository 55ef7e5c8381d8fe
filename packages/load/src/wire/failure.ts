/**
 * - `refused`, `connect`, `tls`: no connection. `client-limit`: this machine ran out of sockets.
 * - `http-4xx`, `http-5xx`, `http-other`: a status other than 200.
 * - `stall`: nothing but keep-alives for too long. `cut`: the reply ended early.
 * - `overrun`: the reply passed its length limit and did not end.
 * - `error-event`: an error inside a 200 reply. `no-tokens`: a whole reply with nothing generated.
 * - `malformed`: not HTTP, not JSON, or past a size limit.
 */
export type FailureCause =
  | "refused"
  | "connect"
  | "tls"
  | "client-limit"
  | "http-4xx"
  | "http-5xx"
  | "http-other"
  | "stall"
  | "cut"
  | "overrun"
  | "error-event"
  | "no-tokens"
  | "malformed";

export interface Failure {
  cause: FailureCause;
  /** The server's own words, where it had any. */
  message: string;
  status?: number;
}

export const EXCERPT_LENGTH = 4000;

/** Thrown by the parsers to end the request that they are reading. */
export class ReplyFault extends Error {
  readonly failure: Failure;

  constructor(cause: FailureCause, message: string) {
    super(message);
    this.failure = { cause, message };
  }
}

/** The parsers keep one character a byte, which is faster than UTF-8 and cannot split a character. */
export function fromBytes(latin1: string): string {
  return Buffer.from(latin1, "latin1").toString();
}

/** The start of a server's text. It ends between words, since the start of a secret would escape the masker. */
export function excerpt(text: string, length: number = EXCERPT_LENGTH): string {
  if (text.length <= length) return text;
  let end = length;
  while (end > 0 && /[\w.~+/=%-]/.test(text[end])) end--;
  return `${text.slice(0, end)}...`;
}

/** The message in an error body, whichever way the server nests it. */
export function serverMessage(body: string): string {
  let message: unknown;
  try {
    const parsed = JSON.parse(body);
    message = parsed.error?.message ?? parsed.message ?? parsed.error ?? parsed.detail ?? body;
  } catch {
    // The body is plain text, or a proxy's HTML.
    message = excerpt(body).replace(/<[^<>]*>/g, " ");
  }
  const text = typeof message === "string" ? message : JSON.stringify(message);
  return excerpt(text).replace(/\s+/g, " ").trim();
}

export function statusFailure(status: number, body: string): Failure {
  const detail = serverMessage(body);
  const message = detail ? `HTTP ${status}: ${detail}` : `HTTP ${status}`;
  return { cause: causeOfStatus(status), status, message };
}

function causeOfStatus(status: number): FailureCause {
  if (status >= 500) return "http-5xx";
  return status >= 400 ? "http-4xx" : "http-other";
}

export function connectFailure(error: Error & { code?: string }): Failure {
  const code = error.code ?? "";
  if (code === "ECONNREFUSED") return { cause: "refused", message: "connection refused" };
  if (code === "ENOTFOUND" || code === "EAI_AGAIN") return { cause: "connect", message: "unknown host" };
  if (/^(EMFILE|ENFILE|EADDRNOTAVAIL)$/.test(code)) {
    return { cause: "client-limit", message: `this machine has no socket left (${code}); raise ulimit -n` };
  }
  if (/WRONG_VERSION|PACKET_LENGTH|^EPROTO$/.test(code)) {
    return { cause: "tls", message: "the server does not speak TLS; try http://" };
  }
  return {
    cause: /CERT|SSL|TLS|SIGNATURE|ISSUER/.test(code) ? "tls" : "connect",
    message: error.message || code,
  };
}

// The headers of every request to a server, and the rule for a key that the user did not name for that server.
import { unescape as decodeLogin } from "node:querystring";
import { isLoopback, type OptionsOf } from "@llmkit/core";
import { LoadError } from "../error.js";
import type { targetOptions } from "../option-table.js";
import type { Endpoint } from "../wire/connections.js";

type CredentialOptions = Pick<OptionsOf<typeof targetOptions>, "apiKey" | "inheritedApiKey" | "headers">;

/** Names are in lower case. */
export type RequestHeaders = Record<string, string>;

const HEADER_NAME = /^[\w!#$%&'*+.^`|~-]+$/;
const HEADER_VALUE = /^[ -~]*$/;
/** These say where a request's body ends, so only the encoder may set them. */
const FRAMING_HEADER = /^(content-length|transfer-encoding)$/i;

export function asksForKey(status: number | undefined): boolean {
  return status === 401 || status === 403;
}

/** The credentials for one server. Every untimed request gets its headers from `send`. */
export class Credentials {
  #headers: RequestHeaders;
  /** The same headers with the inherited key, if this server may have it. */
  readonly #keyedHeaders?: RequestHeaders;
  /** Why this server may not have the inherited key, if there is one. */
  readonly withheldReason?: string;
  #sentInheritedKey = false;

  constructor(url: URL, endpoint: Endpoint, options: CredentialOptions) {
    this.#headers = givenHeaders(url, options);
    const key = options.inheritedApiKey?.trim();
    if (!key || "authorization" in this.#headers) return;

    if (!endpoint.tls && !isLoopback(endpoint.host)) {
      this.withheldReason =
        "a key from the environment is not sent over plain HTTP beyond loopback, so give the key explicitly";
    } else if (!HEADER_VALUE.test(key)) {
      this.withheldReason =
        "the key from the environment was not sent, as it is not printable ASCII on one line";
    } else {
      this.#keyedHeaders = { ...this.#headers, authorization: `Bearer ${key}` };
    }
  }

  /** The `Authorization` header that the server has been sent, if any. */
  get authorization(): string | undefined {
    return (this.#sentInheritedKey ? this.#keyedHeaders : this.#headers)?.authorization;
  }

  /**
   * Makes one request, and makes it again with the inherited key if the server asks for a key.
   * Once the server has accepted that key, later requests carry it from the start.
   */
  async send<Reply extends { status?: number }>(
    request: (headers: RequestHeaders) => Promise<Reply>,
  ): Promise<Reply> {
    const headers = this.#headers;
    const keyedHeaders = this.#keyedHeaders;
    const reply = await request(headers);
    if (!asksForKey(reply.status) || !keyedHeaders || headers === keyedHeaders) return reply;

    this.#sentInheritedKey = true;
    const keyedReply = await request(keyedHeaders);
    if (!asksForKey(keyedReply.status)) this.#headers = keyedHeaders;
    return keyedReply;
  }
}

function givenHeaders(url: URL, options: CredentialOptions): RequestHeaders {
  const headers: RequestHeaders = {
    host: url.host,
    "content-type": "application/json",
    accept: "*/*",
  };
  const apiKey = options.apiKey?.trim();
  if (apiKey) headers.authorization = `Bearer ${checkHeaderValue("apiKey", apiKey)}`;
  if (url.username || url.password) {
    const login = `${decodeLogin(url.username)}:${decodeLogin(url.password)}`;
    headers.authorization = `Basic ${Buffer.from(login).toString("base64")}`;
  }
  for (const [name, value] of Object.entries(options.headers ?? {})) {
    if (!HEADER_NAME.test(name) || FRAMING_HEADER.test(name)) {
      throw new LoadError("invalid-option", "a header's name is not one that can be set", {
        option: "headers",
      });
    }
    headers[name.toLowerCase()] = checkHeaderValue("headers", value.trim());
  }
  return headers;
}

function checkHeaderValue(option: string, value: string): string {
  if (HEADER_VALUE.test(value)) return value;
  throw LoadError.invalidOption(option, "must be printable ASCII on one line");
}

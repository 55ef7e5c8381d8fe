// Requests that are not timed: listing models, tokenising, flushing and scraping.
import http from "node:http";
import https from "node:https";
import { MIB } from "@llmkit/core";
import type { GetText } from "@llmkit/engines";
import { LoadError } from "../error.js";
import { connectFailure, statusFailure } from "../wire/failure.js";
import type { RequestHeaders } from "./credentials.js";
import { explainFailure, type ServerTarget } from "./target.js";

const MAX_BODY_MIB = 64;
const DEFAULT_TIMEOUT_MS = 5000;
/** For a route that a run can do without, and that must not hold it up. */
export const OPTIONAL_ROUTE_TIMEOUT_MS = 2000;

export interface ControlReply {
  status: number;
  headers: http.IncomingHttpHeaders;
  text: string;
  /** Undefined unless the status is 200 and the body is JSON. */
  // biome-ignore lint/suspicious/noExplicitAny: JSON from a server; each field is checked where it is read
  json: any;
}

/** A reply with any status, or the error that kept one from coming. */
export type ControlResult = ControlReply | Error;

export interface ControlOptions {
  /** Makes it a POST. */
  body?: unknown;
  /** What comes before the path. Default: the target's `pathPrefix`. */
  root?: string;
  timeoutMs?: number;
  signal?: AbortSignal;
}

/** Never rejects. It goes to the target's host alone: a redirect is a reply like any other, so no key follows one. */
export function control(
  target: ServerTarget,
  path: string,
  options: ControlOptions = {},
): Promise<ControlResult> {
  return target.credentials
    .send((headers) => requestOnce(target, path, headers, options))
    .catch((error: Error) => error);
}

/** Makes the function with which an engine's record asks the server for a text. */
export function textGetter(target: ServerTarget, options: ControlOptions): GetText {
  return async (path) => {
    const reply = await control(target, path, options);
    if (isSuccess(reply)) return reply.text;
    throw new LoadError("probe-failed", `GET ${path} failed: ${controlProblem(target, reply)}`);
  };
}

export function isSuccess(result: ControlResult): result is ControlReply & { status: 200 } {
  return !(result instanceof Error) && result.status === 200;
}

/** Why a request did not give what was wanted, in words that are safe to show. */
export function controlProblem(target: ServerTarget, result: ControlResult): string {
  const failure =
    result instanceof Error ? connectFailure(result) : statusFailure(result.status, result.text);
  return explainFailure(target, failure);
}

function requestOnce(
  target: ServerTarget,
  path: string,
  headers: RequestHeaders,
  { body, root = target.pathPrefix, timeoutMs = DEFAULT_TIMEOUT_MS, signal }: ControlOptions,
): Promise<ControlReply> {
  const { host, port, tls, insecure } = target.endpoint;
  const query = path.includes("?") ? target.query.replace("?", "&") : target.query;
  return new Promise((resolve, reject) => {
    const request = (tls ? https : http).request({
      host,
      port,
      method: body === undefined ? "GET" : "POST",
      path: root + path + query,
      headers,
      signal,
      agent: false,
      rejectUnauthorized: !insecure,
    });
    const timer = setTimeout(
      () => request.destroy(new Error(`no answer within ${timeoutMs / 1000} s`)),
      timeoutMs,
    );
    request.on("close", () => clearTimeout(timer));
    request.on("error", reject);
    request.on("response", (response) => {
      let text = "";
      response.setEncoding("utf8");
      response.on("error", reject);
      response.on("data", (piece) => {
        text += piece;
        if (text.length > MAX_BODY_MIB * MIB) {
          request.destroy(new Error(`${path} sent more than ${MAX_BODY_MIB} MiB`));
        }
      });
      response.on("end", () => {
        const status = response.statusCode ?? 0;
        const json = status === 200 ? parseJson(text) : undefined;
        resolve({ status, headers: response.headers, text, json });
      });
    });
    request.end(body === undefined ? undefined : JSON.stringify(body));
  });
}

function parseJson(text: string): unknown {
  try {
    return JSON.parse(text);
  } catch {
    return undefined;
  }
}

// Requests that are not timed: listing models, tokenising, flushing and scraping.
import http from "node:http";
import https from "node:https";
import { connectFailure, statusFailure } from "../wire/failure.js";
import type { RequestHeaders } from "./credentials.js";
import { explainFailure, type Target } from "./target.js";

const MAX_BODY_BYTES = 64 * 2 ** 20;

export interface ControlReply {
  status: number;
  headers: http.IncomingHttpHeaders;
  text: string;
  /** Undefined unless the status is 200 and the body is JSON. */
  // biome-ignore lint/suspicious/noExplicitAny: JSON from a server; each field is checked where it is read
  json: any;
}

export interface ControlOptions {
  /** Makes it a POST. */
  body?: unknown;
  /** What comes before the path. Default: the target's `pathPrefix`. */
  root?: string;
  timeoutMs?: number;
  signal?: AbortSignal;
}

/** Goes to the target's host alone: a redirect is a reply like any other, so no key follows one. */
export function control(target: Target, path: string, options: ControlOptions = {}): Promise<ControlReply> {
  return target.credentials.send((headers) => requestOnce(target, path, headers, options));
}

/** Why a request did not give what was wanted, in words that are safe to show. */
export function controlProblem(target: Target, reply: ControlReply | Error): string {
  const failure = reply instanceof Error ? connectFailure(reply) : statusFailure(reply.status, reply.text);
  return explainFailure(target, failure);
}

function requestOnce(
  target: Target,
  path: string,
  headers: RequestHeaders,
  options: ControlOptions,
): Promise<ControlReply> {
  const { host, port, tls, insecure } = target.endpoint;
  const { body, root = target.pathPrefix, timeoutMs = 5000, signal } = options;
  const query = path.includes("?") ? target.query.replace("?", "&") : target.query;
  return new Promise((resolve, reject) => {
    const method = body === undefined ? "GET" : "POST";
    const settings = {
      host,
      port,
      method,
      signal,
      agent: false,
      headers,
      rejectUnauthorized: !insecure,
    };
    const request = (tls ? https : http).request({ ...settings, path: root + path + query }, (response) => {
      let text = "";
      response.setEncoding("utf8").on("data", (piece) => {
        text += piece;
        if (text.length > MAX_BODY_BYTES) request.destroy(new Error(`${path} sent more than 64 MiB`));
      });
      response.on("error", reject).on("end", () => {
        const status = response.statusCode ?? 0;
        resolve({
          status,
          headers: response.headers,
          text,
          json: status === 200 ? parseJson(text) : undefined,
        });
      });
    });
    const timer = setTimeout(
      () => request.destroy(new Error(`no answer within ${timeoutMs / 1000} s`)),
      timeoutMs,
    );
    request.on("error", reject).on("close", () => clearTimeout(timer));
    request.end(body === undefined ? undefined : JSON.stringify(body));
  });
}

/** For what a run can do without. */
export async function controlIfAny(
  target: Target,
  path: string,
  options?: ControlOptions,
): Promise<ControlReply | undefined> {
  const reply = await control(target, path, options).catch(() => undefined);
  return reply?.status === 200 ? reply : undefined;
}

function parseJson(text: string): unknown {
  try {
    return JSON.parse(text);
  } catch {
    return undefined;
  }
}

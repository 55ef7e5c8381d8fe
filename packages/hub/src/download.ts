// Downloads one file from the hub, and asks which commit a branch stands for.
//
// It does not use @huggingface/hub, because that library's cache function prints to the console and saves no refs.
// Without a ref, the cache cannot say offline which commit a branch stands for.
import { setTimeout as sleep } from "node:timers/promises";
import { codeOf, messageOf } from "@llmkit/core";
import type { Response } from "undici";
import { type Fetch, withFetch } from "./connection.js";
import { accessToken, endpoint, proxyVariable, timeoutSeconds } from "./environment.js";
import { HubError, PassingError } from "./error.js";
import { type HubFile, refusalOf } from "./refusal.js";

/** The wait before each retry, unless the hub asks for another. */
const RETRY_WAITS_S = [0.25, 1, 2];
/** The hub counts requests over five minutes. A longer wait than this is reported, and not sat out. */
const MAX_ASKED_WAIT_S = 60;
const PASSING_STATUSES = [408, 429, 500, 502, 503, 504];
const PASSING_CODES = ["ECONNRESET", "EPIPE", "EAI_AGAIN", "UND_ERR_SOCKET"];

type Receive<T> = (chunks: AsyncIterable<Uint8Array>, commit: string | null) => Promise<T>;

/** Asks the hub for a file, and gives `receive` its bytes and the commit that the hub names, if any. */
export async function download<T>(
  hubFile: HubFile,
  signal: AbortSignal | undefined,
  receive: Receive<T>,
): Promise<T> {
  for (let attempt = 0; ; attempt++) {
    try {
      return await withFetch((fetch) => downloadOnce(fetch, hubFile, signal, receive));
    } catch (error) {
      signal?.throwIfAborted();
      if (!(error instanceof PassingError) || attempt === RETRY_WAITS_S.length) throw error;
      const waitS = error.askedWaitS ?? RETRY_WAITS_S[attempt];
      if (waitS > MAX_ASKED_WAIT_S) throw error;
      await sleep(1000 * waitS, undefined, { signal }).catch(() => signal?.throwIfAborted());
    }
  }
}

/** The commit that the revision stands for now. Undefined where the hub cannot be asked, or does not say. */
export async function currentCommit(hubFile: HubFile, signal?: AbortSignal): Promise<string | undefined> {
  const url = urlOf(hubFile);
  const headers = headersWith(await accessToken());
  const timeout = AbortSignal.timeout(Math.ceil(1000 * timeoutSeconds("HF_HUB_ETAG_TIMEOUT")));
  const stop = signal ? AbortSignal.any([signal, timeout]) : timeout;
  const asked = withFetch((fetch) => request(fetch, url, { method: "HEAD", headers, signal: stop }));
  const answer = await asked.catch(() => signal?.throwIfAborted());
  return answer?.commit ?? undefined;
}

function urlOf({ model, revision, file }: HubFile): URL {
  const path = file.split("/").map(encodeURIComponent).join("/");
  return new URL(`${endpoint()}/${model}/resolve/${encodeURIComponent(revision)}/${path}`);
}

function headersWith(token: string | undefined): Record<string, string> {
  return token ? { authorization: `Bearer ${token}` } : {};
}

async function downloadOnce<T>(
  fetch: Fetch,
  hubFile: HubFile,
  signal: AbortSignal | undefined,
  receive: Receive<T>,
): Promise<T> {
  const { model, file } = hubFile;
  const url = urlOf(hubFile);
  const token = await accessToken();
  const proxy = proxyVariable(url);
  const failure = (reason: string): string =>
    `cannot download ${file} of ${model} from ${url.host}: ${reason}${proxy ? ` (${proxy} names a proxy)` : ""}`;

  const stop = new AbortController();
  const seconds = timeoutSeconds("HF_HUB_DOWNLOAD_TIMEOUT");
  const silenceTimer = setTimeout(
    () => stop.abort(new HubError("download-failed", failure(`no answer for ${seconds} s`))),
    seconds * 1000,
  );
  const throwAsHubError = (error: unknown): never => {
    if (error instanceof HubError) throw error;
    const cause = rootCauseOf(error);
    const message = failure(messageOf(cause) || (codeOf(cause) ?? "the connection failed"));
    if (PASSING_CODES.includes(codeOf(cause) ?? "")) throw new PassingError(message, { cause: error });
    throw new HubError("download-failed", message, { cause: error });
  };
  async function* chunksOf(response: Response): AsyncGenerator<Uint8Array> {
    try {
      for await (const chunk of response.body ?? []) {
        silenceTimer.refresh();
        yield chunk;
      }
    } catch (error) {
      throwAsHubError(error);
    }
  }

  try {
    const init = {
      method: "GET",
      headers: headersWith(token),
      signal: signal ? AbortSignal.any([signal, stop.signal]) : stop.signal,
    };
    const { response, commit } = await request(fetch, url, init).catch(throwAsHubError);
    if (PASSING_STATUSES.includes(response.status)) {
      const askedWaitS = askedWaitOf(response);
      const advice = askedWaitS ? `; try again in ${askedWaitS} s` : "";
      throw new PassingError(failure(`HTTP ${response.status}${advice}`), { askedWaitS });
    }
    if (!response.ok) {
      const refusal = refusalOf(response, url, hubFile, token);
      throw refusal ?? new HubError("download-failed", failure(`HTTP ${response.status}`));
    }
    // A proxy's sign-in page would otherwise stay in the cache for good.
    if (response.headers.get("content-type")?.startsWith("text/html") && !/\.html?$/.test(file)) {
      throw new HubError("download-failed", failure("the answer is a web page"));
    }
    return await receive(chunksOf(response), commit);
  } finally {
    clearTimeout(silenceTimer);
    stop.abort();
  }
}

/** fetch wraps what went wrong in errors that say only that it failed. */
function rootCauseOf(error: unknown): unknown {
  return error instanceof Error && error.cause ? rootCauseOf(error.cause) : error;
}

/** The hub gives the seconds to the end of its window as `RateLimit: "api";r=0;t=55`, and others use Retry-After. */
function askedWaitOf({ headers, status }: Response): number | undefined {
  const toReset = status === 429 ? /\bt=(\d+)/.exec(headers.get("ratelimit") ?? "")?.[1] : undefined;
  const seconds = /^\d+$/.exec(headers.get("retry-after") ?? "")?.[0] ?? toReset;
  return seconds === undefined ? undefined : Number(seconds);
}

/** Follows the first redirect by hand, because only that answer names the commit. */
async function request(
  fetch: Fetch,
  url: URL,
  init: { method: string; headers: Record<string, string>; signal: AbortSignal },
): Promise<{ response: Response; commit: string | null }> {
  const first = await fetch(url, { ...init, redirect: "manual" });
  const commit = first.headers.get("x-repo-commit");
  const location = first.headers.get("location");
  const isRedirect = location && first.status >= 300 && first.status <= 399;
  if (!isRedirect || (commit && init.method === "HEAD")) return { response: first, commit };
  await first.body?.cancel();
  const next = new URL(location, url);
  // fetch itself drops the token when a later redirect leaves the origin.
  const response = await fetch(next, { ...init, headers: next.origin === url.origin ? init.headers : {} });
  return { response, commit: commit ?? response.headers.get("x-repo-commit") };
}

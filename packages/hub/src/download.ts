// Downloads one file from the hub with `fetch`.
//
// It does not use @huggingface/hub, because that library's cache function prints to the console and saves no refs.
// Without a ref, the cache cannot say offline which commit a branch stands for.
import { codeOf, messageOf } from "@llmkit/core";
import { accessToken, endpoint, isTokenDisabled, timeoutSeconds } from "./environment.js";
import { AbsentFileError, HubError } from "./error.js";

export interface HubFile {
  model: string;
  revision: string;
  file: string;
}

/** Asks the hub for a file, and gives `receive` its bytes and the commit that the hub names, if any. */
export async function download<T>(
  hubFile: HubFile,
  signal: AbortSignal | undefined,
  receive: (chunks: AsyncIterable<Uint8Array>, commit: string | null) => Promise<T>,
): Promise<T> {
  const { model, revision, file } = hubFile;
  const path = file.split("/").map(encodeURIComponent).join("/");
  const url = new URL(`${endpoint()}/${model}/resolve/${encodeURIComponent(revision)}/${path}`);
  const token = await accessToken();
  const downloadError = (reason: string, cause?: unknown): HubError =>
    new HubError("download-failed", `cannot download ${file} of ${model} from ${url.host}: ${reason}`, {
      cause,
    });

  const stop = new AbortController();
  const seconds = timeoutSeconds();
  const silenceTimer = setTimeout(
    () => stop.abort(downloadError(`no answer for ${seconds} s`)),
    seconds * 1000,
  );
  const throwAsHubError = (error: unknown): never => {
    if (error instanceof HubError) throw error;
    const cause = (error as Error | undefined)?.cause ?? error;
    throw downloadError(messageOf(cause) || (codeOf(cause) ?? "the connection failed"), error);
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
    const stopOrAbort = signal ? AbortSignal.any([signal, stop.signal]) : stop.signal;
    const { response, commit } = await request(url, token, stopOrAbort).catch(throwAsHubError);
    if (!response.ok) {
      throw refusal(response, url, hubFile, token) ?? downloadError(`HTTP ${response.status}`);
    }
    // A proxy's sign-in page would otherwise stay in the cache for good.
    if (response.headers.get("content-type")?.startsWith("text/html") && !/\.html?$/.test(file)) {
      throw downloadError("the answer is a web page");
    }
    return await receive(chunksOf(response), commit);
  } catch (error) {
    signal?.throwIfAborted();
    throw error;
  } finally {
    clearTimeout(silenceTimer);
    stop.abort();
  }
}

/** Follows the first redirect by hand, because only that answer names the commit. */
async function request(
  url: URL,
  token: string | undefined,
  signal: AbortSignal,
): Promise<{ response: Response; commit: string | null }> {
  const headers: Record<string, string> = token ? { authorization: `Bearer ${token}` } : {};
  const first = await fetch(url, { headers, signal, redirect: "manual" });
  const commit = first.headers.get("x-repo-commit");
  const location = first.headers.get("location");
  if (!location || first.status < 300 || first.status > 399) return { response: first, commit };
  await first.body?.cancel();
  const next = new URL(location, url);
  // fetch itself drops the token when a later redirect leaves the origin.
  const response = await fetch(next, { headers: next.origin === url.origin ? headers : {}, signal });
  return { response, commit: commit ?? response.headers.get("x-repo-commit") };
}

/** The error for a file that is missing or forbidden. Any other failure gives undefined. */
function refusal(
  response: Response,
  url: URL,
  hubFile: HubFile,
  token: string | undefined,
): HubError | undefined {
  if (response.status === 404) return notFound(response, url, hubFile);
  if (response.status !== 401 && response.status !== 403) return undefined;
  const withoutToken = isTokenDisabled()
    ? "unset HF_HUB_DISABLE_IMPLICIT_TOKEN, which keeps your token from being sent"
    : "set HF_TOKEN";
  const fix = token ? "check that your token may read it" : withoutToken;
  return new HubError(
    "access-denied",
    `the hub refused ${hubFile.model} (HTTP ${response.status}): check the name, and for a private or gated model ${fix}`,
  );
}

function notFound(response: Response, url: URL, { model, revision, file }: HubFile): HubError | undefined {
  switch (response.headers.get("x-error-code")) {
    case "EntryNotFound":
      return new AbsentFileError(`${model} has no ${file} at revision ${revision}`, { isConfirmed: true });
    case "RevisionNotFound":
      return new HubError("not-found", `${model} has no revision ${revision}`);
    case "RepoNotFound":
      return new HubError("not-found", `${model} is neither a folder nor a model on the hub`);
  }
  // The hub redirects to a file store only for a file that exists, so the store has failed.
  if (new URL(response.url).origin !== url.origin) return undefined;
  const message = `${model} is not a folder, and the hub has no ${file} for it`;
  return new AbsentFileError(message, { isConfirmed: false });
}

// Turns the hub's answer for a file that is missing or forbidden into an error that names the cause.
import { Masker } from "@llmkit/core";
import type { Response } from "undici";
import { endpoint, isTokenDisabled } from "./environment.js";
import { AbsentFileError, HubError } from "./error.js";

export interface HubFile {
  model: string;
  revision: string;
  file: string;
}

/** Any other failure gives undefined. */
export function refusalOf(
  response: Response,
  url: URL,
  hubFile: HubFile,
  token: string | undefined,
): HubError | undefined {
  if (response.status === 404) return notFound(response, url, hubFile);
  if (response.status !== 401 && response.status !== 403) return undefined;
  const { model } = hubFile;
  const withoutToken = isTokenDisabled()
    ? "unset HF_HUB_DISABLE_IMPLICIT_TOKEN, which keeps your token from being sent"
    : "set HF_TOKEN";
  if (response.headers.get("x-error-code") === "GatedRepo") {
    // A mirror or a proxy may quote the login that it was sent.
    const masker = new Masker({ values: [token], inherited: process.env });
    const said = masker.mask(response.headers.get("x-error-message") ?? "");
    const fix = `accept its licence at ${endpoint()}/${model}, and ${token ? "use that account's token" : withoutToken}`;
    return new HubError("access-denied", `${model} is gated: ${fix}${said ? `. The hub says: ${said}` : ""}`);
  }
  const fix = token ? "check that your token may read it" : withoutToken;
  return new HubError(
    "access-denied",
    `the hub refused ${model} (HTTP ${response.status}): check the name, and for a private model ${fix}`,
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

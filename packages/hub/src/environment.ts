// Reads the environment variables of Hugging Face's own clients, and gives them the same meanings.
import { readFile } from "node:fs/promises";
import { homedir } from "node:os";
import { join, resolve } from "node:path";
import { HubError } from "./error.js";

/** The first is for a download. The second is for asking whether a cached file is current, which can do without. */
const DEFAULT_TIMEOUTS_S = { HF_HUB_DOWNLOAD_TIMEOUT: 30, HF_HUB_ETAG_TIMEOUT: 3 };
const MAX_TIMEOUT_S = 86_400;

export function cacheFolder(): string {
  return pathIn("HF_HUB_CACHE") ?? pathIn("HUGGINGFACE_HUB_CACHE") ?? join(homeFolder(), "hub");
}

/** The variable that forbids asking the hub, if one does. `HF_HUB_OFFLINE=0` overrides the older name. */
export function offlineVariable(): string | undefined {
  const variable = process.env.HF_HUB_OFFLINE ? "HF_HUB_OFFLINE" : "TRANSFORMERS_OFFLINE";
  return isTrue(variable) ? variable : undefined;
}

/** Hugging Face's clients call a token implicit when it comes from the environment or a login, as all of ours do. */
export function isTokenDisabled(): boolean {
  return isTrue("HF_HUB_DISABLE_IMPLICIT_TOKEN");
}

/** The URL of the hub or of its mirror, without a slash at the end. */
export function endpoint(): string {
  const text = process.env.HF_ENDPOINT || "https://huggingface.co";
  const url = URL.canParse(text) ? new URL(text) : undefined;
  if (!url || !/^https?:$/.test(url.protocol) || url.username || url.password) {
    throw new HubError("invalid-argument", "HF_ENDPOINT must be an http or https URL without a user name");
  }
  return url.origin + url.pathname.replace(/\/+$/, "");
}

/** How long the hub may stay silent. */
export function timeoutSeconds(variable: keyof typeof DEFAULT_TIMEOUTS_S): number {
  const seconds = Number(process.env[variable]);
  return seconds > 0 ? Math.min(seconds, MAX_TIMEOUT_S) : DEFAULT_TIMEOUTS_S[variable];
}

/** The variable that names a proxy for this URL, if one does. Its value may hold a password, and is never shown. */
export function proxyVariable({ protocol }: URL): string | undefined {
  const forHttp = ["http_proxy", "HTTP_PROXY"];
  const variables = protocol === "https:" ? ["https_proxy", "HTTPS_PROXY", ...forHttp] : forHttp;
  return variables.find((variable) => process.env[variable]);
}

/** `HF_TOKEN`, its older name, or the token that `hf auth login` saved. */
export async function accessToken(): Promise<string | undefined> {
  if (isTokenDisabled()) return undefined;
  const given = (process.env.HF_TOKEN || process.env.HUGGING_FACE_HUB_TOKEN)?.trim();
  const saved = pathIn("HF_TOKEN_PATH") ?? join(homeFolder(), "token");
  const token = (given || (await readFile(saved, "utf8").catch(() => ""))).trim();
  // fetch would refuse such a token too, but with the token in its message.
  if (/[^!-~]/.test(token)) {
    throw new HubError("invalid-argument", "the Hugging Face token holds a space or an unusual character");
  }
  return token || undefined;
}

function isTrue(variable: string): boolean {
  return /^(1|on|yes|true)$/i.test(process.env[variable] ?? "");
}

function homeFolder(): string {
  return pathIn("HF_HOME") ?? join(pathIn("XDG_CACHE_HOME") ?? join(homedir(), ".cache"), "huggingface");
}

function pathIn(variable: string): string | undefined {
  const path = process.env[variable];
  return path ? resolve(path.replace(/^~(?=$|[/\\])/, homedir)) : undefined;
}

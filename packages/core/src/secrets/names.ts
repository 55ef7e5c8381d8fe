// Decides from its name whether a flag, variable, field, header or query parameter holds a secret.
// A name is split into words first, so accessToken, ACCESS_TOKEN and --access-token are judged alike.

/** A name with one of these words in it holds a credential, as AWS_SECRET_ACCESS_KEY and PGPASSWORD do. */
const CREDENTIAL_WORD =
  /(secrets?|passwords?|passwd|passphrase|passcode|credentials?|cookies?|authorization|apikeys?)$|^(creds|jwt|bearer|webhook)$/;

/** These words mark a credential only at the end of a name: GITHUB_PAT is one, and token_ids is not. */
const CREDENTIAL_ENDING =
  /token$|(access|account|private|auth|master)keys?$|^(keys?|pat|pass|pwd|pw|auth|sig|signature|sas|dsn)$/;

/** Words that may follow the ending without changing what the name holds, as in HF_TOKEN_2 and KEY_B64. */
const SUFFIX = /^(\d+|value|string|json|b|base|prod|dev|staging|old|new|ro|rw|read|write)$/;

/** A name that ends in one of these says where a credential is or how it is used, as --api-key-file does. */
const ABOUT_A_CREDENTIAL = /^(file|files|path|dir|folder|env|name|type|mode|length|enabled|required|helper)$/;

/** A name that starts with one of these is a switch, as --no-auth is. */
const SWITCH = /^(no|disable|enable|skip|require)$/;

/** In an inference engine, "token" after one of these words is a piece of text. */
const KINDS_OF_TEXT_TOKEN = new Set([
  "bos",
  "eos",
  "eot",
  "eom",
  "eog",
  "pad",
  "unk",
  "sep",
  "cls",
  "mask",
  "special",
  "stop",
  "start",
  "end",
  "first",
  "last",
  "next",
  "per",
  "inter",
  "max",
  "min",
  "num",
  "cached",
  "image",
  "video",
  "audio",
  "think",
  "draft",
  "prompt",
  "input",
  "output",
  "implicit",
]);

/** "Key" after one of these words is an index into a table. */
const KINDS_OF_LOOKUP_KEY = new Set(["sort", "cache", "max", "num", "per", "json", "column", "public"]);

/** "Token" or "key" after one of these words is a credential wherever it stands. */
const KINDS_OF_CREDENTIAL = new Set([
  "api",
  "access",
  "account",
  "auth",
  "admin",
  "private",
  "master",
  "subscription",
  "license",
  "hf",
  "hub",
  "github",
  "session",
  "refresh",
  "security",
  "id",
  "signing",
  "encryption",
]);

/** Headers that only describe a request. The value of any other header is taken as a secret. */
const HARMLESS_HEADERS = new Set([
  "accept",
  "accept-encoding",
  "accept-language",
  "cache-control",
  "connection",
  "content-encoding",
  "content-type",
  "host",
  "user-agent",
  "anthropic-version",
  "api-version",
]);

/** The value of any other query parameter is taken as a secret. */
const HARMLESS_PARAMETERS = new Set(["api-version", "api_version", "version", "format", "timeout", "model"]);

/**
 * `certain` is a credential in any text. `likely` is one in what a user types, but a server's log or reply
 * may use the same name for something else, as with "token".
 */
export type NameKind = "certain" | "likely" | "harmless";

export function classifyName(name: string): NameKind {
  const words = wordsOf(name);
  while (words.length > 1 && SUFFIX.test(words[words.length - 1])) words.pop();
  const last = words.at(-1) ?? "";
  const qualifier = words.at(-2) ?? "";

  if (ABOUT_A_CREDENTIAL.test(last) || SWITCH.test(words[0] ?? "")) return "harmless";
  if (words.some((word) => CREDENTIAL_WORD.test(word))) return "certain";
  if (KINDS_OF_CREDENTIAL.has(qualifier) && /^(keys?|tokens?)$/.test(last)) return "certain";
  if (last === "token" && KINDS_OF_TEXT_TOKEN.has(qualifier)) return "harmless";
  if (/^keys?$/.test(last) && KINDS_OF_LOOKUP_KEY.has(qualifier)) return "harmless";
  // The shell keeps the working folder in PWD.
  if (name === "PWD") return "harmless";
  return CREDENTIAL_ENDING.test(last) || holdsCredentialPair(words) ? "likely" : "harmless";
}

/** Users tell several keys apart by a last word of their own, as in OPENAI_API_KEY_BACKUP and HF_TOKEN_WORK. */
function holdsCredentialPair(words: readonly string[]): boolean {
  return words.some((word, at) => /^(key|token|pat)$/.test(word) && KINDS_OF_CREDENTIAL.has(words[at - 1]));
}

export function isCredentialName(name: string): boolean {
  return classifyName(name) !== "harmless";
}

/** Whether a flag, variable or field takes HTTP headers, as --header and OTEL_EXPORTER_OTLP_HEADERS do. */
export function takesHeaders(name: string): boolean {
  return /^headers?$/.test(wordsOf(name).at(-1) ?? "");
}

export function isHarmlessHeader(name: string): boolean {
  return HARMLESS_HEADERS.has(name.trim().toLowerCase());
}

export function isHarmlessParameter(name: string): boolean {
  return HARMLESS_PARAMETERS.has(name.toLowerCase());
}

function wordsOf(name: string): string[] {
  const spaced = name.replace(/([a-z\d])([A-Z])/g, "$1 $2");
  return spaced.toLowerCase().match(/[a-z]+|\d+/g) ?? [];
}

// Gathers the secrets in everything that a user gave a program, so that they can be masked wherever they recur.
import {
  findInArguments,
  findInCommand,
  findInUrlValue,
  findInValue,
  findInVariable,
} from "./in-commands.js";
import { mapData } from "./in-data.js";
import { replaceSpans, type Span } from "./spans.js";
import { isOrdinary, isPlaceholder, looksGenerated } from "./values.js";

/** The places where a user can put a secret. */
export interface SecretSources {
  /** Values that are known to be secret, such as an API key. */
  values?: readonly (string | undefined)[];
  argv?: readonly string[];
  /** Shell commands. */
  commands?: readonly string[];
  /** With or without a scheme. */
  urls?: readonly (string | undefined)[];
  headers?: Readonly<Record<string, string>>;
  /** JSON data, such as a request's extra fields. */
  data?: unknown;
  /** Variables that the user set for this run. */
  env?: Readonly<Record<string, string | undefined>>;
  /** Variables that this run only inherits, such as `process.env`. */
  inherited?: Readonly<Record<string, string | undefined>>;
}

export interface Secret {
  value: string;
  /** Only its place makes it suspect: it is a header's value, a query's, or an inherited variable's. */
  presumed: boolean;
}

export interface Findings {
  secrets: Secret[];
  /** Each typed text that holds a secret, with its masked form. A secret too short to search for is hidden so. */
  phrases: Map<string, string>;
}

/** A shorter inherited value, or a shorter part of a secret, is too likely to be part of other text. */
const SHORTEST_GUESS = 8;

export function collectSecrets(sources: SecretSources): Findings {
  const { values = [], argv = [], commands = [], urls = [], env = {}, inherited = {} } = sources;
  const found: Secret[] = [];
  const phrases = new Map<string, string>();
  const publicTexts: string[] = [];

  const addTyped = (text: string, spans: readonly Span[]): string => {
    const masked = replaceSpans(text, spans);
    const isAllSecret = spans.some(({ start, end }) => end - start === text.length);
    if (spans.length > 0 && !isAllSecret) phrases.set(text, masked);
    publicTexts.push(masked);
    for (const { value, presumed = false } of spans) found.push({ value, presumed });
    return masked;
  };

  for (const value of values) found.push({ value: value ?? "", presumed: false });
  for (const [index, spans] of findInArguments(argv).entries()) addTyped(argv[index], spans);
  for (const command of commands) addTyped(command, findInCommand(command));
  for (const url of urls) addTyped(url ?? "", findInUrlValue(url ?? ""));
  for (const [name, value = ""] of Object.entries(env)) addTyped(value, findInVariable(name, value));
  mapData([sources.data, { headers: sources.headers }], {
    secret: (value, presumed) => found.push({ value, presumed }),
    text: (value) => addTyped(value, findInValue(value)),
  });
  for (const [name, text = ""] of Object.entries(inherited)) {
    const long = findInVariable(name, text).filter(({ value }) => value.length >= SHORTEST_GUESS);
    for (const { value } of long) found.push({ value, presumed: true });
  }

  // A suspect value that the user also typed in the open, such as a model's name, is no secret.
  const isPublic = ({ value, presumed }: Secret): boolean =>
    presumed && !looksGenerated(value) && publicTexts.some((text) => text.includes(value));
  const secrets = found
    .filter((secret) => !isPublic(secret))
    .flatMap(partsOf)
    .filter((secret) => !isPlaceholder(secret.value) && !isPublic(secret));
  return { secrets, phrases };
}

/** A server may quote one line of a secret, one key of a list, the token after its scheme, or one cookie. */
function partsOf({ value, presumed }: Secret): Secret[] {
  const withoutScheme = value.trim().replace(/^(Bearer|Basic|Token|Api-?Key) +/i, "");
  const items = withoutScheme.split(/[\r\n,]/).map((item) => item.trim());
  const pieces = withoutScheme
    .split(/[\s,;="]/)
    .filter((piece) => piece.length >= SHORTEST_GUESS && !isOrdinary(piece));
  const cookieValues = withoutScheme.match(/(?<==)[^\s;,=]{6,}/g) ?? [];
  const parts = new Set([withoutScheme, ...items, ...pieces, ...cookieValues]);
  return [...parts].map((part) => ({ value: part, presumed }));
}

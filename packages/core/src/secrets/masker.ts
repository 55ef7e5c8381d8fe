// The one masker. It hides a secret in two ways: by its place, such as after --api-key or in a URL's login,
// and by its value, wherever a secret that the user gave turns up again.
import { escapeRegExp } from "../regexp.js";
import { collectSecrets, type Secret, type SecretSources } from "./collect.js";
import { findInArguments, findInCommand, findInUrlValue, findInVariable } from "./in-commands.js";
import { mapData } from "./in-data.js";
import { findInText } from "./in-text.js";
import { replaceSpans, type Span, spanOf } from "./spans.js";
import { isCount, isOrdinary, looksGenerated } from "./values.js";

export interface MaskerOptions {
  /**
   * For text that llmkit wrote itself, such as a table or a result's `params`. There a secret that could also
   * be an ordinary word, such as the header value `random`, is masked only in its place.
   */
  ownText?: boolean;
  /** Shows this folder as `~`. */
  home?: string;
}

/** A shorter secret is masked only in its place, since it would match all over the text. */
const SHORTEST_SEARCHED = 3;

/** A shorter secret may well be part of an ordinary word, so it is masked only as a whole word. */
const DISTINCTIVE_LENGTH = 8;

/** Covers the name before a secret and the secret itself, for those that are found by their place. */
const MIN_REACH = 1024;

/** Fields that hold what a user typed. */
const COMMAND_FIELD = /(command|cmd|cmdline|label)s?$|^(args|argv|base|new)$/i;
const URL_FIELD = /(url|uri|endpoint)s?$/i;

export class Masker {
  /** How much of the end of unfinished text could be the start of a secret. */
  readonly reach: number;
  readonly #sources: SecretSources;
  readonly #options: MaskerOptions;
  readonly #phrases: [typed: string, masked: string][];
  readonly #values?: RegExp;
  readonly #home?: RegExp;

  constructor(sources: SecretSources = {}, options: MaskerOptions = {}) {
    const { secrets, phrases } = collectSecrets(sources);
    const searched = secrets.filter((secret) => isSearchable(secret, options.ownText ?? false));
    const forms = new Set(searched.flatMap(({ value }) => encodingsOf(value)));
    const longestFirst = [...forms].sort((a, b) => b.length - a.length);
    const home = options.home?.replace(/\/+$/, "");

    this.reach = Math.max(MIN_REACH, longestFirst[0]?.length ?? 0);
    this.#sources = sources;
    this.#options = options;
    this.#phrases = [...phrases].sort(([a], [b]) => b.length - a.length);
    if (forms.size > 0) this.#values = new RegExp(longestFirst.map(patternOf).join("|"), "g");
    if (home) this.#home = new RegExp(`(?<![\\w.~-])${escapeRegExp(home)}(?![\\w-]|\\.\\w)`, "g");
  }

  /** Running text, such as a log, a reply or an error. */
  mask(text: string): string {
    let masked = text;
    for (const [typed, safe] of this.#phrases) masked = masked.replaceAll(typed, () => safe);
    return this.#replace(masked, findInText(masked, false));
  }

  /** A page or a table that was made from masked data, and whose syntax must stay whole. */
  maskValues(text: string): string {
    return this.#replace(text, []);
  }

  maskCommand(command: string): string {
    return this.#replace(command, findInCommand(command));
  }

  maskArguments(argv: readonly string[]): string[] {
    return findInArguments(argv).map((spans, index) => this.#replace(argv[index], spans));
  }

  /** The value of an environment variable. */
  maskVariable(name: string, value: string): string {
    return this.#replace(value, findInVariable(name, value));
  }

  /** With or without a scheme. */
  maskUrl(url: string): string {
    return this.#replace(url, findInUrlValue(url));
  }

  /** A copy of JSON data with each string masked as running text. Field names play no part. */
  maskStrings<Data>(data: Data): Data {
    const text = JSON.stringify(data, (_, value) => (typeof value === "string" ? this.mask(value) : value));
    return text === undefined ? data : JSON.parse(text);
  }

  /**
   * A copy of JSON data, such as a server's settings, with its credential-like fields and headers masked too.
   * A server repeats its key in its command line, so those fields' values are masked throughout the data.
   */
  maskData<Data>(data: Data): Data {
    const revealed: string[] = [];
    const copy = mapData(data, {
      secret(value, presumed) {
        if (!presumed) revealed.push(value);
      },
      text: (value) => value,
    });
    const values = [...(this.#sources.values ?? []), ...revealed];
    const masker = revealed.length === 0 ? this : new Masker({ ...this.#sources, values }, this.#options);
    return masker.#maskFields(copy, "") as Data;
  }

  #maskFields(value: unknown, field: string): unknown {
    if (typeof value === "string") {
      if (URL_FIELD.test(field)) return this.maskUrl(value);
      return this.mask(COMMAND_FIELD.test(field) ? this.maskCommand(value) : value);
    }
    if (Array.isArray(value)) {
      const isArgv = COMMAND_FIELD.test(field) && value.every((item) => typeof item === "string");
      return isArgv ? this.maskArguments(value) : value.map((item) => this.#maskFields(item, field));
    }
    if (typeof value !== "object" || value === null || "toJSON" in value) return value;
    const entries = Object.entries(value).map(([name, item]) => [name, this.#maskFields(item, name)]);
    return Object.fromEntries(entries);
  }

  #replace(text: string, placed: readonly Span[]): string {
    const matches = this.#values ? [...text.matchAll(this.#values)] : [];
    const recurring = matches.map((match) => spanOf(text, match.index, match.index + match[0].length));
    const masked = replaceSpans(text, [...placed, ...recurring]);
    return this.#home ? masked.replace(this.#home, "~") : masked;
  }
}

function isSearchable({ value, presumed }: Secret, ownText: boolean): boolean {
  if (value.length < SHORTEST_SEARCHED || (presumed && isCount(value))) return false;
  if (!ownText) return true;
  return presumed ? looksGenerated(value) : value.length >= DISTINCTIVE_LENGTH && !isOrdinary(value);
}

/** The ways in which a server quotes a value: as it is, in JSON, in JSON inside JSON, in a URL and in HTML. */
function encodingsOf(value: string): string[] {
  const inJson = JSON.stringify(value).slice(1, -1);
  const inNestedJson = JSON.stringify(inJson).slice(1, -1);
  const inQuery = new URLSearchParams({ value }).toString().slice("value=".length);
  return [
    value,
    // An error is put on one line before it is masked.
    value.replace(/\s+/g, " "),
    inJson,
    // Python's JSON escapes all that is not ASCII, and Go's the characters of HTML.
    inJson.replace(/[^ -~]/g, unicodeEscape),
    inJson.replace(/[<>&]/g, unicodeEscape),
    inNestedJson,
    inJson.replaceAll("/", "\\/"),
    inQuery,
    inQuery.replaceAll("+", "%20"),
    value.replaceAll("&", "&amp;").replaceAll("<", "&lt;").replaceAll(">", "&gt;"),
  ];
}

function unicodeEscape(char: string): string {
  return `\\u${char.charCodeAt(0).toString(16).padStart(4, "0")}`;
}

function patternOf(value: string): string {
  const escaped = escapeRegExp(value);
  return value.length < DISTINCTIVE_LENGTH ? `(?<![A-Za-z0-9])${escaped}(?![A-Za-z0-9])` : escaped;
}

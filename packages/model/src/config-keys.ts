import { isObject } from "@llmkit/core";
import { ModelError } from "./error.js";

export type JsonObject = Record<string, unknown>;
/** One key, or the names that families give it, in order of preference. */
type Names = string | readonly string[];

const MAX_QUOTED_LENGTH = 40;

/** A config's value as it appears in an error message. */
export function showValue(value: unknown): string {
  const text = typeof value === "object" || typeof value === "string" ? JSON.stringify(value) : String(value);
  return text.length > MAX_QUOTED_LENGTH ? `${text.slice(0, MAX_QUOTED_LENGTH - 1)}…` : text;
}

/** Whether a value turns its feature on. Configs turn one off with null, false, 0, -1 or an empty list or object. */
export function isEnabled(value: unknown): boolean {
  if (Array.isArray(value) || isObject(value)) return Object.keys(value).length > 0;
  return Boolean(value) && value !== -1;
}

export interface UnreadKey {
  /** The object that holds the key. */
  owner: ConfigKeys;
  name: string;
  value: unknown;
}

/**
 * Reads the keys of one object of a config, and checks their types. It remembers which keys were read, so that
 * unsupported-keys.ts can refuse a config whose other keys look as if they change its layout.
 */
export class ConfigKeys {
  readonly #values: JsonObject;
  readonly #path: string;
  readonly #read = new Set<string>();
  readonly #sections = new Map<string, ConfigKeys>();

  constructor(values: JsonObject, path = "") {
    this.#values = values;
    this.#path = path;
  }

  /** A default fills an absent key only: null is how a config turns a feature off. */
  withDefaults(defaults: JsonObject = {}): ConfigKeys {
    const absent = Object.entries(defaults).filter(([name]) => !this.has(name));
    return new ConfigKeys({ ...this.#values, ...Object.fromEntries(absent) }, this.#path);
  }

  /** The first of the names that has a value. All of them count as read. */
  find(names: Names): string | undefined {
    const all = [names].flat();
    for (const name of all) this.#read.add(name);
    return all.find((name) => this.#values[name] != null);
  }

  /** Every key, in the file's order. */
  names(): string[] {
    return Object.keys(this.#values);
  }

  /** Whether the key is there, even as null. */
  has(name: string): boolean {
    return this.#values[name] !== undefined;
  }

  /** For keys that another key overrides, or that change no size. */
  markRead(...names: string[]): void {
    this.find(names);
  }

  /** For a key that may only repeat the value of another key. */
  markReadIfEqual(name: string, value: unknown): void {
    if (this.#values[name] === value) this.markRead(name);
  }

  get(names: Names): unknown {
    const name = this.find(names);
    return name === undefined ? undefined : this.#values[name];
  }

  /** A whole number of at least `min`. A list with the same number for each layer counts as that number. */
  optionalInteger(names: Names, min = 1): number | undefined {
    const name = this.find(names);
    if (name === undefined) return undefined;
    const values = [this.#values[name]].flat();
    const isInRange = (value: unknown): boolean => Number.isSafeInteger(value) && Number(value) >= min;
    if (values.length === 0 || !values.every(isInRange)) {
      throw this.invalid(name, `a whole number of at least ${min}`);
    }
    if (new Set(values).size > 1) throw this.unsupported(name, "a size that differs between layers");
    return Number(values[0]);
  }

  requiredInteger(names: Names, min = 1): number {
    const value = this.optionalInteger(names, min);
    if (value === undefined) throw this.missing(names);
    return value;
  }

  flag(name: string): boolean | undefined {
    const value = this.get(name);
    if (value === undefined || typeof value === "boolean") return value;
    throw this.invalid(name, "true or false");
  }

  text(names: Names): string | undefined {
    const name = this.find(names);
    if (name === undefined) return undefined;
    const value = this.#values[name];
    if (typeof value === "string") return value;
    throw this.invalid(name, "a string");
  }

  /** Numbers past the last layer are allowed, because a config that was cut down for a test keeps them. */
  layerNumbers(name: string): number[] | undefined {
    const value = this.get(name);
    if (value === undefined) return undefined;
    if (Array.isArray(value) && value.every((index) => Number.isInteger(index) && index >= 0)) return value;
    throw this.invalid(name, "a list of layer numbers");
  }

  /**
   * A list with an entry for each layer, each translated by `meanings`. A pattern may be a string of letters.
   * Entries for the speculative layers, which follow the model's own, are dropped.
   */
  perLayer<T>(names: Names, layers: number, meanings: Record<string, T>): T[] | undefined {
    const name = this.find(names);
    if (name === undefined) return undefined;
    const stated = this.#values[name];
    const value = typeof stated === "string" && /pattern$/.test(name) ? [...stated] : stated;
    if (!Array.isArray(value)) throw this.invalid(name, "a list with an entry for each layer");
    const unknownAt = value.findIndex(
      (entry) => typeof entry === "object" || !Object.hasOwn(meanings, entry),
    );
    if (unknownAt >= 0) throw this.unsupported(name, `a layer of type ${showValue(value[unknownAt])}`);
    const speculativeLayers = Number(this.#values.num_nextn_predict_layers ?? 0);
    if (value.length !== layers && value.length !== layers + speculativeLayers) {
      const message = `${this.#path}${name} has ${value.length} entries for ${layers} layers`;
      throw new ModelError("invalid-config", message);
    }
    return value.slice(0, layers).map((entry) => meanings[entry]);
  }

  section(names: Names): ConfigKeys | undefined {
    const name = this.find(names);
    if (name === undefined) return undefined;
    const value = this.#values[name];
    if (!isObject(value)) throw this.invalid(name, "an object");
    const section = this.#sections.get(name) ?? new ConfigKeys(value, `${this.#path}${name}.`);
    this.#sections.set(name, section);
    return section;
  }

  /** A list with an object for each layer. */
  sectionPerLayer(name: string, layers: number): ConfigKeys[] {
    const value = this.get(name);
    if (!Array.isArray(value) || value.length !== layers || !value.every(isObject)) {
      throw this.invalid(name, `a list with an object for each of the ${layers} layers`);
    }
    return value.map((entry, index) => new ConfigKeys(entry, `${this.#path}${name}[${index}].`));
  }

  /** The keys that nothing has read, here and in the sections that were opened. */
  unread(): UnreadKey[] {
    const own = Object.entries(this.#values)
      .filter(([name]) => !this.#read.has(name))
      .map(([name, value]) => ({ owner: this, name, value }));
    const nested = [...this.#sections.values()].flatMap((section) => section.unread());
    return [...own, ...nested];
  }

  // The methods below make the errors that name a key by its whole path.

  missing(names: Names, why = ""): ModelError {
    const [first, ...others] = [names].flat();
    const aliases = others.length > 0 ? ` (or ${others.join(", ")})` : "";
    return new ModelError("missing-key", `missing key ${this.#path}${first}${aliases}${why && `: ${why}`}`);
  }

  invalid(names: Names, expected: string): ModelError {
    const name = this.find(names) ?? [names].flat()[0];
    const message = `${this.#path}${name} must be ${expected}, got ${showValue(this.#values[name])}`;
    return new ModelError("invalid-config", message);
  }

  unsupported(name: string, meaning: string): ModelError {
    const message = `${this.#path}${name} = ${showValue(this.#values[name])} means ${meaning}, which is not supported`;
    return new ModelError("unsupported-layout", message);
  }
}

import { isObject } from "@llmkit/core";
import { ModelError } from "./error.js";

export type Json = Record<string, unknown>;
/** One key, or the names that families give it, in order of preference. */
type Names = string | readonly string[];

export function show(value: unknown): string {
  const text = typeof value === "object" || typeof value === "string" ? JSON.stringify(value) : String(value);
  return text.length > 40 ? `${text.slice(0, 39)}…` : text;
}

/** Checked access to one object of a config. It notes what was asked for, so that the rest can be screened. */
export class Keys {
  readonly #values: Json;
  readonly #path: string;
  readonly #asked = new Set<string>();
  readonly #sections = new Map<string, Keys>();

  constructor(values: Json, path = "") {
    this.#values = values;
    this.#path = path;
  }

  /** A default fills an absent key only: null is how a config turns a feature off. */
  withDefaults(defaults: Json = {}): Keys {
    const absent = Object.entries(defaults).filter(([name]) => !this.has(name));
    return new Keys({ ...this.#values, ...Object.fromEntries(absent) }, this.#path);
  }

  /** The first of the names that has a value. All of them count as asked for. */
  find(names: Names): string | undefined {
    const all = [names].flat();
    for (const name of all) this.#asked.add(name);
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

  /** Marks keys as accounted for where another key overrides them. */
  skip(...names: string[]): void {
    this.find(names);
  }

  /** Marks a key as accounted for if it only repeats a value that another key gave. */
  skipCopy(name: string, value: unknown): void {
    if (this.#values[name] === value) this.skip(name);
  }

  get(names: Names): unknown {
    const name = this.find(names);
    return name === undefined ? undefined : this.#values[name];
  }

  /** A whole number of at least `min`. A list with the same one for each layer counts as that number. */
  optional(names: Names, min = 1): number | undefined {
    const name = this.find(names);
    if (name === undefined) return undefined;
    const values = [this.#values[name]].flat();
    if (
      values.length === 0 ||
      !values.every((value) => Number.isSafeInteger(value) && Number(value) >= min)
    ) {
      throw this.invalid(name, `a whole number of at least ${min}`);
    }
    if (new Set(values).size > 1) throw this.unsupported(name, "a size that differs between layers");
    return Number(values[0]);
  }

  required(names: Names, min = 1): number {
    const value = this.optional(names, min);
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

  /** Layer numbers. Those past the last layer are allowed, as configs cut down for a test keep them. */
  indices(name: string): number[] | undefined {
    const value = this.get(name);
    if (value === undefined) return undefined;
    if (Array.isArray(value) && value.every((index) => Number.isInteger(index) && index >= 0)) return value;
    throw this.invalid(name, "a list of layer numbers");
  }

  /** A list with an entry for each layer, each translated by `meanings`. */
  perLayer<T>(names: Names, layers: number, meanings: Record<string, T>): T[] | undefined {
    const name = this.find(names);
    if (name === undefined) return undefined;
    const value = this.#values[name];
    if (!Array.isArray(value)) throw this.invalid(name, "a list with an entry for each layer");
    const stranger = value.findIndex((entry) => typeof entry === "object" || !Object.hasOwn(meanings, entry));
    if (stranger >= 0) throw this.unsupported(name, `a layer of type ${show(value[stranger])}`);
    if (value.length !== layers) {
      const message = `${this.#path}${name} has ${value.length} entries for ${layers} layers`;
      throw new ModelError("invalid-config", message);
    }
    return value.map((entry) => meanings[entry]);
  }

  section(names: Names): Keys | undefined {
    const name = this.find(names);
    if (name === undefined) return undefined;
    const value = this.#values[name];
    if (!isObject(value)) throw this.invalid(name, "an object");
    const section = this.#sections.get(name) ?? new Keys(value, `${this.#path}${name}.`);
    this.#sections.set(name, section);
    return section;
  }

  /** The keys that nothing asked for, here and in the sections that were opened. */
  unasked(): { owner: Keys; name: string; value: unknown }[] {
    const own = Object.entries(this.#values)
      .filter(([name]) => !this.#asked.has(name))
      .map(([name, value]) => ({ owner: this, name, value }));
    return [...own, ...[...this.#sections.values()].flatMap((section) => section.unasked())];
  }

  missing(names: Names, why = ""): ModelError {
    const [first, ...others] = [names].flat();
    const aliases = others.length > 0 ? ` (or ${others.join(", ")})` : "";
    return new ModelError("missing-key", `missing key ${this.#path}${first}${aliases}${why && `: ${why}`}`);
  }

  invalid(names: Names, expected: string): ModelError {
    const name = this.find(names) ?? [names].flat()[0];
    const message = `${this.#path}${name} must be ${expected}, got ${show(this.#values[name])}`;
    return new ModelError("invalid-config", message);
  }

  unsupported(name: string, meaning: string): ModelError {
    const message = `${this.#path}${name} = ${show(this.#values[name])} means ${meaning}, which is not supported`;
    return new ModelError("unsupported-layout", message);
  }
}

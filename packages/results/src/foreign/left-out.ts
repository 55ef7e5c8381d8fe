// Counts and names what an imported file holds beside the runs that are used.
import { basename } from "node:path";
import { groupBy, LeftOutRows, type RowPlace } from "@llmkit/core";
import type { Warning } from "../document.js";
import type { JsonContent } from "../read-json.js";
import type { Fields } from "./fields.js";
import type { ImportedFile } from "./types.js";

const MAX_QUOTED_CHARACTERS = 200;
const HOLDS_JSON = /\{\s*"[^"]*"\s*:/;

export class UnusedEntries implements ImportedFile {
  readonly notes: string[];
  readonly #file: string;
  readonly #places = new Map<Fields, RowPlace>();
  readonly #tallies = new Map<string, LeftOutRows>();

  /** `documents` are the content's entries, in their order. */
  constructor(origin: string, { entries, notes }: JsonContent, documents: readonly Fields[]) {
    this.#file = basename(origin);
    this.notes = notes.map(({ text }) => text);
    // The items of a list all have the line on which the list starts, so each is also named by its position.
    for (const sameLine of groupBy([...entries.keys()], (index) => entries[index].line)) {
      for (const [position, index] of sameLine.entries()) {
        const item = sameLine.length > 1 ? position + 1 : undefined;
        this.#places.set(documents[index], { line: entries[index].line, item });
      }
    }

    const firstPlainText = this.notes.find((text) => !HOLDS_JSON.test(text));
    const example = JSON.stringify(firstPlainText?.slice(0, MAX_QUOTED_CHARACTERS));
    for (const { text, line } of notes) {
      const reason = HOLDS_JSON.test(text)
        ? "its JSON follows other text; remove that text if the line is a run"
        : `it is text around the JSON, such as ${example}`;
      this.#tally("other-text").add({ line }, reason);
    }
  }

  leaveOut(document: Fields, reason: string, code: string): void {
    this.#tally(code).add(this.#places.get(document) ?? {}, reason);
  }

  leaveOutPart(document: Fields, item: number, reason: string): void {
    this.#tally("rows-left-out").addMany(1, [{ line: this.#places.get(document)?.line, item }], reason);
  }

  warnings(): Warning[] {
    return [...this.#tallies.values()].flatMap((tally) => tally.warnings());
  }

  #tally(code: string): LeftOutRows {
    const tally = this.#tallies.get(code) ?? new LeftOutRows(this.#file, code);
    this.#tallies.set(code, tally);
    return tally;
  }
}

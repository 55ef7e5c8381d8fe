// The one tally of the rows of a user's file that a tool does not use. Each reader of such files keeps one.

import { withoutUndefined } from "./json.js";
import { sum } from "./lists.js";

/** A message names this many rows for each reason, so that it stays readable. */
const ROWS_IN_MESSAGE = 5;
/** A result names this many rows for each reason, so that it stays small. */
const ROWS_IN_RESULT = 1000;

/** Where a row is in its file. Both numbers count from 1. */
export interface RowPlace {
  /** The line on which the row starts. */
  line?: number;
  /** The row's position in an array, since a whole array may be on one line. */
  item?: number;
}

export interface LeftOutGroup {
  /** A clause about one row, such as "it has no reply". */
  reason: string;
  count: number;
  /** The first of the rows. */
  rows: RowPlace[];
}

/** A warning of a result document, with its facts as fields for programs. */
export interface LeftOutWarning {
  code: string;
  severity: "note";
  message: string;
  file: string;
  count: number;
  reasons: LeftOutGroup[];
}

export class LeftOutRows {
  readonly #file: string;
  readonly #code: string;
  readonly #groups = new Map<string, LeftOutGroup>();
  readonly #seen = new Set<string>();

  /** `file` is the name to show, and `code` is that of the warning. */
  constructor(file: string, code = "rows-left-out") {
    this.#file = file;
    this.#code = code;
  }

  /** Records that a row is not used. A row counts once, however often the file is read. */
  add(place: RowPlace, reason: string): void {
    if (this.has(place)) return;
    this.#seen.add(keyOf(place));
    this.addMany(1, [place], reason);
  }

  /** Records `count` rows that no other call records. `first` may name only some of them. */
  addMany(count: number, first: readonly RowPlace[], reason: string): void {
    if (count <= 0) return;
    const group = this.#groups.get(reason) ?? { reason, count: 0, rows: [] };
    this.#groups.set(reason, group);
    group.count += count;
    for (const { line, item } of first.slice(0, ROWS_IN_RESULT - group.rows.length)) {
      group.rows.push(withoutUndefined({ line, item }));
    }
  }

  /** A tally that starts with this one's rows, for one case of a run to add its own to. */
  copy(): LeftOutRows {
    const copy = new LeftOutRows(this.#file, this.#code);
    for (const key of this.#seen) copy.#seen.add(key);
    for (const { count, rows, reason } of this.#groups.values()) copy.addMany(count, rows, reason);
    return copy;
  }

  /** Whether `add` has recorded the row. */
  has(place: RowPlace): boolean {
    return this.#seen.has(keyOf(place));
  }

  get count(): number {
    return sum(Array.from(this.#groups.values(), (group) => group.count));
  }

  /** Each reason with its first rows, such as "line 3, line 9: it has no reply". */
  describe(): string {
    return this.#sortedGroups().map(describeGroup).join("; ");
  }

  /** One warning, or none if every row was used. */
  warnings(): LeftOutWarning[] {
    const { count } = this;
    if (count === 0) return [];
    const rows = count === 1 ? "1 row was" : `${count} rows were`;
    return [
      {
        code: this.#code,
        severity: "note",
        message: `${this.#file}: ${rows} left out (${this.describe()})`,
        file: this.#file,
        count,
        reasons: this.#sortedGroups(),
      },
    ];
  }

  #sortedGroups(): LeftOutGroup[] {
    return [...this.#groups.values()].map((group) => ({ ...group, rows: group.rows.toSorted(inFileOrder) }));
  }
}

function keyOf({ line, item }: RowPlace): string {
  return `${line}:${item}`;
}

function inFileOrder(a: RowPlace, b: RowPlace): number {
  return (a.line ?? 0) - (b.line ?? 0) || (a.item ?? 0) - (b.item ?? 0);
}

function describeGroup({ reason, count, rows }: LeftOutGroup): string {
  if (rows.length === 0) return `${count} of them: ${reason}`;
  const named = rows.slice(0, ROWS_IN_MESSAGE).map(describePlace);
  const rest = count > named.length ? ` and ${count - named.length} more` : "";
  return `${named.join(", ")}${rest}: ${reason}`;
}

/** Such as "line 3", "item 2" or "line 1 item 2". */
function describePlace({ line, item }: RowPlace): string {
  const parts = [];
  if (line !== undefined) parts.push(`line ${line}`);
  if (item !== undefined) parts.push(`item ${item}`);
  return parts.join(" ");
}

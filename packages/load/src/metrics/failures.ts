import type { Failure, FailureCause } from "../wire/failure.js";

const MESSAGES_KEPT = 3;
const MAX_MESSAGE_LENGTH = 400;

export interface FailureGroup {
  cause: FailureCause;
  status?: number;
  count: number;
  /** The first few that differ in more than their ids and numbers. */
  messages: string[];
}

/** Groups failures by cause and status. Messages hold ids and counts, so they would split one fault into many. */
export class Failures {
  readonly #groups = new Map<string, FailureGroup>();

  add({ cause, status, message }: Failure): void {
    const key = `${cause} ${status}`;
    let group = this.#groups.get(key);
    if (!group) {
      group = { cause, ...(status && { status }), count: 0, messages: [] };
      this.#groups.set(key, group);
    }
    group.count++;
    if (group.messages.length === MESSAGES_KEPT) return;
    const short = shorten(message);
    const isNew = group.messages.every((kept) => withoutIds(kept) !== withoutIds(short));
    if (isNew) group.messages.push(short);
  }

  /** The largest group comes first. */
  get groups(): FailureGroup[] {
    return [...this.#groups.values()].sort((a, b) => b.count - a.count);
  }
}

/** Replaces each number, hexadecimal id or UUID with 0. */
function withoutIds(message: string): string {
  return message.replace(/[\da-f-]*\d[\da-f-]*/g, "0");
}

export function shorten(message: string, length: number = MAX_MESSAGE_LENGTH): string {
  return message.length > length ? `${message.slice(0, length)}...` : message;
}

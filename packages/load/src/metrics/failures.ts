import type { Failure } from "../wire/failure.js";

const MESSAGES_KEPT = 3;
const MESSAGE_LENGTH = 400;

export interface FailureGroup {
  cause: Failure["cause"];
  status?: number;
  count: number;
  /** The first few different ones. */
  messages: string[];
}

/** Groups by cause and status: messages hold ids and counts, so they would split one fault into many. */
export class Failures {
  readonly #groups = new Map<string, FailureGroup>();

  add({ cause, status, message }: Failure): void {
    const key = `${cause} ${status}`;
    const group = this.#groups.get(key) ?? { cause, ...(status && { status }), count: 0, messages: [] };
    this.#groups.set(key, group);
    group.count++;
    const short = shorten(message);
    const shape = (text: string): string => text.replace(/[\da-f-]*\d[\da-f-]*/g, "0");
    if (
      group.messages.length < MESSAGES_KEPT &&
      !group.messages.some((seen) => shape(seen) === shape(short))
    ) {
      group.messages.push(short);
    }
  }

  /** Commonest first. */
  get groups(): FailureGroup[] {
    return [...this.#groups.values()].sort((a, b) => b.count - a.count);
  }
}

export function shorten(message: string, length: number = MESSAGE_LENGTH): string {
  return message.length > length ? `${message.slice(0, length)}...` : message;
}

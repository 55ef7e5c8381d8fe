// What ranks and rank 0's hub say to each other. Each message is its sender's whole state, so one that is
// missed or read twice does no harm, and a folder serves as well as a socket.
import type { RankErrorCode } from "./error.js";

/** The meetings that joining takes. Each narrows the bounds on the clocks' offsets. */
export const JOIN_ROUNDS = 6;

export interface Note {
  /** The hub that it answers. No note of an earlier run can have this one's. */
  runId: string;
  /** This process's. No board of an earlier run can list it. */
  token: string;
  rank: number;
  size: number;
  host: string;
  /** The CPUs that it may run on. */
  cpus: string;
  sentAt: number;
  /** The meeting that it has come to, counted from 1, and what it takes that meeting to be. */
  round: number;
  terms: Record<string, unknown>;
  left?: boolean;
  problem?: string;
}

export interface Board {
  runId: string;
  job?: string;
  sentAt: number;
  /** The last meeting that all came to, and when they are to go on from it, by rank 0's clock. */
  round: number;
  startAt: number;
  /** While joining: those who have been heard. */
  tokens?: string[];
  /** At the end of joining, by rank. */
  standings?: Standing[];
  failure?: { code: RankErrorCode; message: string; option?: string };
}

export interface Standing {
  /** This rank's clock is at least so far ahead of rank 0's. */
  leastAheadMs: number;
  localRank: number;
  localSize: number;
  cpuSharers: number;
}

export interface Timing {
  now(): number;
  /** Each side speaks this often, and is taken for dead after `silentBeats` without a word. */
  beatMs: number;
  silentBeats: number;
  joinMs: number;
}

export interface HubEvents {
  hear(note: Note): void;
  lose(token: string): void;
}

export interface HubLink {
  publish(board: Board): void;
  close(): Promise<void>;
}

export interface MemberEvents {
  see(board: Board): void;
  /** The hub is gone. */
  closed(): void;
  /** Until then, the link goes on looking for a newer hub. */
  isJoined(): boolean;
}

export interface MemberLink {
  send(note: Note): void;
  close(): Promise<void>;
}

/** A way for ranks to reach rank 0. */
export interface Transport {
  /** Where they meet, and what to check if some do not come. */
  where: string;
  advice: string;
  host(runId: string, events: HubEvents): Promise<HubLink>;
  visit(events: MemberEvents): MemberLink;
  /** Whether this process is waiting for an answer. */
  setWaiting?(isWaiting: boolean): void;
}

/** Undefined for text that is not ours, such as a port scanner's. */
export function parseMessage<Message extends Note | Board>(text: string | undefined): Message | undefined {
  try {
    const message = JSON.parse(text ?? "");
    const isOurs =
      typeof message.runId === "string" && [message.sentAt, message.round].every(Number.isFinite);
    return isOurs ? message : undefined;
  } catch {
    return undefined;
  }
}

// How ranks meet. Rank 0 runs a coordinator, and every rank, rank 0 included, is a participant.
//
// - Each participant sends its `RankState`: which barrier it has reached, and with what terms.
// - The coordinator publishes the `RunState`: the last barrier that all ranks reached, and when to go on from it.
// - Both sides also send their state on a heartbeat, and take a long silence for a death.
//
// Each message is its sender's whole state, so one that is missed or read twice does no harm, and a shared folder
// serves as well as a socket. Ranks on two machines may have two releases, so the fields must keep their names.
//
// Each message also carries its time of sending. It cannot arrive before it was sent, so every message bounds the
// offset between the two clocks: a rank's message from below, and the coordinator's from above.
import type { RankErrorCode } from "./error.js";
import type { Terms } from "./types.js";

/** Joining takes this many barriers. Each one narrows the bounds on the clocks' offsets. */
export const JOIN_ROUNDS = 6;

/** What a participant sends to the coordinator. */
export interface RankState {
  /** The run that this message answers, so that a message left by an earlier run is ignored. */
  runId: string;
  /** A random name for this process, which no earlier run's coordinator can have listed. */
  token: string;
  rank: number;
  size: number;
  host: string;
  /** The CPUs that the process may run on, as Linux lists them. */
  cpus: string;
  sentAt: number;
  /** The barrier that the rank has reached, counted from 1. */
  round: number;
  terms: Terms;
  /** The rank has finished, or has failed with `problem`. */
  left?: boolean;
  problem?: string;
}

/** What the coordinator publishes to all participants. */
export interface RunState {
  runId: string;
  /** The launcher's name for this launch, if it has one. */
  job?: string;
  sentAt: number;
  /** The last barrier that all ranks reached. */
  round: number;
  /** When the ranks go on from that barrier, by rank 0's clock. */
  startAt: number;
  /** While ranks are joining: the tokens of those that the coordinator has heard from. */
  tokens?: string[];
  /** At the last barrier of joining, by rank. */
  standings?: Standing[];
  failure?: { code: RankErrorCode; message: string; option?: string };
}

/** What only the coordinator can tell a rank about itself. `RankInfo` describes the last three fields. */
export interface Standing {
  /** The lower bound on how far this rank's clock is ahead of rank 0's. */
  leastAheadMs: number;
  localRank: number;
  localSize: number;
  cpuSharers: number;
}

export interface ProtocolTiming {
  now(): number;
  /** The time between heartbeats. */
  beatMs: number;
  /** A side that has sent nothing for this many heartbeats is taken for dead. */
  silentBeats: number;
  /** How long to wait for every rank to start. */
  joinMs: number;
}

/** What a transport tells the coordinator. */
export interface CoordinatorEvents {
  onRankState(state: RankState): void;
  onRankLost(token: string): void;
}

export interface CoordinatorLink {
  publish(state: RunState): void;
  close(): Promise<void>;
}

/** What a transport tells a participant. */
export interface ParticipantEvents {
  onRunState(state: RunState): void;
  onCoordinatorLost(): void;
  /** Until this is true, the transport goes on looking for a newer coordinator. */
  isJoined(): boolean;
}

export interface ParticipantLink {
  send(state: RankState): void;
  close(): Promise<void>;
}

/** A way for ranks to reach rank 0. */
export interface Transport {
  /** The folder or address where the ranks meet, for messages. */
  where: string;
  /** What the user should check if some ranks do not come. */
  advice: string;
  listen(runId: string, events: CoordinatorEvents): Promise<CoordinatorLink>;
  connect(events: ParticipantEvents): ParticipantLink;
  /** Tells a transport that polls whether this process is waiting for an answer. */
  setWaiting?(isWaiting: boolean): void;
}

/** Gives undefined for text that is not one of these messages, such as a port scanner's. */
export function parseMessage<Message extends RankState | RunState>(
  text: string | undefined,
): Message | undefined {
  try {
    const message = JSON.parse(text ?? "");
    const isValid =
      typeof message.runId === "string" && Number.isFinite(message.sentAt) && Number.isFinite(message.round);
    return isValid ? message : undefined;
  } catch {
    return undefined;
  }
}

/** Ends the sentence "rank N …" about a side that has missed too many heartbeats. */
export function describeSilence({ beatMs, silentBeats }: ProtocolTiming): string {
  return `has been silent for ${(beatMs * silentBeats) / 1000} s`;
}

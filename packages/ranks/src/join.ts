import { hostname } from "node:os";
import { setTimeout as sleep } from "node:timers/promises";
import { messageOf, readTextIfPresent } from "@llmkit/core";
import { Hub } from "./hub.js";
import { Member } from "./member.js";
import { overFolder } from "./over-folder.js";
import { overTcp } from "./over-tcp.js";
import type { Place } from "./place.js";
import { JOIN_ROUNDS, type Standing, type Timing, type Transport } from "./protocol.js";
import type { RankInfo, Ranks } from "./types.js";

// After a failure, the others have this long to save what they measured. Launchers kill all once one exits.
const GRACE_MS = 10_000;
// Long enough for a rank that is making weights or waiting on a busy file server.
const SILENCE_MS = 60_000;
// Longer than any lead that the hub sets, so only a clock that was reset meets it.
const LONGEST_PAUSE_MS = 3000;

export interface Team extends Ranks {
  /** Aborts when another rank fails or dies, and with the signal that was given. */
  signal: AbortSignal;
  /** Waits until all have left. A `problem` stops the others. */
  leave(problem?: string): Promise<void>;
}

export interface JoinOptions extends Partial<Timing> {
  place: Place;
  at: { folder: string } | { host: string; port: number };
  /** What all must agree on. */
  terms?: Record<string, unknown>;
  signal?: AbortSignal;
  host?: string;
}

/** Waits for every rank, and measures this clock against rank 0's. */
export async function joinRanks(options: JoinOptions): Promise<Team> {
  const { place, at, terms = {}, signal, host = hostname(), now = Date.now, joinMs = 300_000 } = options;
  const { rank, size, job, launcher } = place;
  // Rank 0 hears at most a hundred beats a second.
  const beatMs = options.beatMs ?? Math.max(1000, 10 * size);
  const silentBeats = options.silentBeats ?? Math.max(4, Math.ceil(Math.min(joinMs, SILENCE_MS) / beatMs));
  const timing = { now, joinMs, beatMs, silentBeats };
  const transport = "folder" in at ? await overFolder(at.folder, place) : overTcp(at.host, at.port);
  const cpus = readTextIfPresent("/proc/self/status")?.match(/^Cpus_allowed_list:\s*(.*)/m)?.[1] ?? "";
  const member = new Member({ rank, size, job, host, cpus }, timing, transport);
  let end = (): void => undefined;
  const ended = new Promise<void>((resolve) => {
    end = resolve;
  });
  const disconnect =
    rank === 0
      ? await hostHub(new Hub(place, timing, transport), member, transport, end)
      : visit(member, transport, end);
  const interrupt = (): void => member.fail(signal?.reason);
  signal?.addEventListener("abort", interrupt);
  if (signal?.aborted) interrupt();

  async function leave(problem?: string): Promise<void> {
    let grace: NodeJS.Timeout | undefined;
    const hurry = (): void => {
      grace ??= setTimeout(end, GRACE_MS);
    };
    transport.setWaiting?.(true);
    member.leave(problem);
    member.signal.addEventListener("abort", hurry);
    if (problem || member.signal.aborted) hurry();
    if (member.isJoined()) await ended;
    member.signal.removeEventListener("abort", hurry);
    signal?.removeEventListener("abort", interrupt);
    clearTimeout(grace);
    member.close();
    await disconnect();
  }

  try {
    for (let round = 0; round < JOIN_ROUNDS; round++) await member.arrive(terms);
  } catch (error) {
    await leave(signal?.aborted ? "it was interrupted" : messageOf(error));
    throw error;
  }
  transport.setWaiting?.(false);
  const { leastAheadMs, ...local } = member.standing as Standing;
  const clock =
    rank === 0 ? { clockOffsetMs: 0, clockErrorMs: 0 } : clockBetween(leastAheadMs, member.mostAheadMs);
  return {
    rankInfo: { rank, size, runId: member.runId, launcher, host: place.node || host, ...local, ...clock },
    signal: member.signal,
    leave,
    async barrier(own) {
      transport.setWaiting?.(true);
      const startAt = await member.arrive(own).finally(() => transport.setWaiting?.(false));
      await sleep(Math.max(0, Math.min(LONGEST_PAUSE_MS, startAt + clock.clockOffsetMs - now())));
    },
  };
}

/** Where the bounds allow that the clocks agree, they likely do, and more closely than the bounds can tell. */
function clockBetween(least: number, most: number): Pick<RankInfo, "clockOffsetMs" | "clockErrorMs"> {
  // The clocks count whole milliseconds.
  const [low, high] = [least - 1, most + 1];
  const clockOffsetMs = low <= 0 && high >= 0 ? 0 : Math.round((low + high) / 2);
  return {
    clockOffsetMs,
    clockErrorMs: Math.max(Math.abs(high - clockOffsetMs), Math.abs(clockOffsetMs - low)),
  };
}

async function hostHub(
  hub: Hub,
  member: Member,
  transport: Transport,
  end: () => void,
): Promise<() => Promise<void>> {
  const link = await transport.host(hub.runId, hub);
  member.open((note) => queueMicrotask(() => hub.hear(note)), end);
  hub.open((board) => {
    link.publish(board);
    member.see(board);
  }, end);
  return () => {
    hub.close();
    return link.close();
  };
}

function visit(member: Member, transport: Transport, end: () => void): () => Promise<void> {
  const link = transport.visit(member);
  member.open(link.send, end);
  return link.close;
}

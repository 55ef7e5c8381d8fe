// Joins a run: connects to rank 0, waits for every rank, and measures this clock against rank 0's.
// protocol.ts describes the messages.
import { hostname } from "node:os";
import { setTimeout as sleep } from "node:timers/promises";
import { messageOf, readTextIfPresent } from "@llmkit/core";
import { Coordinator } from "./coordinator.js";
import { overFolder } from "./over-folder.js";
import { overTcp } from "./over-tcp.js";
import { Participant } from "./participant.js";
import type { Place } from "./place.js";
import { JOIN_ROUNDS, type ProtocolTiming, type Standing, type Transport } from "./protocol.js";
import type { RankInfo, Ranks, Terms } from "./types.js";

const DEFAULT_JOIN_MS = 300_000;
/** After a failure, the other ranks have this long to save what they measured. Launchers kill all once one exits. */
const GRACE_MS = 10_000;
/** A rank may be silent this long, which is enough for one that is making weights or waiting on a busy file server. */
const MAX_SILENCE_MS = 60_000;
const MIN_SILENT_BEATS = 4;
const MIN_BEAT_MS = 1000;
/** Spaces the heartbeats of a large run, so that rank 0 gets at most a hundred a second. */
const BEAT_MS_PER_RANK = 10;
/** This is longer than any lead that the coordinator sets, so it only matters if a clock is reset during the run. */
const MAX_START_DELAY_MS = 3000;
/** `Date.now()` counts whole milliseconds, which widens each bound on a clock's offset by this much. */
const CLOCK_RESOLUTION_MS = 1;

/** The ranks as the command that joined them sees them. */
export interface Team extends Ranks {
  /** Aborts when another rank fails or dies, and with the signal that was given. */
  signal: AbortSignal;
  /** Waits until all ranks have left. A `problem` stops the others. */
  leave(problem?: string): Promise<void>;
}

export interface JoinOptions extends Partial<ProtocolTiming> {
  place: Place;
  /** A folder that all ranks see, or rank 0's address. */
  at: { folder: string } | { host: string; port: number };
  /** What all ranks must agree on. */
  terms?: Terms;
  signal?: AbortSignal;
  /** Default: this machine's host name. */
  host?: string;
}

type ClockOffset = Pick<RankInfo, "clockOffsetMs" | "clockErrorMs">;
type Disconnect = () => Promise<void>;

/** Resolves once every rank has joined. */
export async function joinRanks(options: JoinOptions): Promise<Team> {
  const { place, at, terms = {}, signal, host = hostname() } = options;
  const { rank, size, job, launcher } = place;
  const timing = timingOf(options);
  const transport = "folder" in at ? await overFolder(at.folder, place) : overTcp(at.host, at.port);
  const participant = new Participant({ rank, size, job, host, cpus: allowedCpus() }, timing, transport);
  let endRun = (): void => undefined;
  const runEnded = new Promise<void>((resolve) => {
    endRun = resolve;
  });
  const disconnect =
    rank === 0
      ? await startCoordinator(new Coordinator(place, timing, transport), participant, transport, endRun)
      : connectToCoordinator(participant, transport, endRun);
  const interrupt = (): void => participant.fail(signal?.reason);
  signal?.addEventListener("abort", interrupt);
  if (signal?.aborted) interrupt();

  async function leave(problem?: string): Promise<void> {
    // A run that goes well waits for its slowest rank, however long. One that has failed waits only for the grace time.
    let graceTimer: NodeJS.Timeout | undefined;
    const startGrace = (): void => {
      graceTimer ??= setTimeout(endRun, GRACE_MS);
    };
    transport.setWaiting?.(true);
    participant.leave(problem);
    participant.signal.addEventListener("abort", startGrace);
    if (problem || participant.signal.aborted) startGrace();
    if (participant.isJoined()) await runEnded;
    participant.signal.removeEventListener("abort", startGrace);
    signal?.removeEventListener("abort", interrupt);
    clearTimeout(graceTimer);
    participant.close();
    await disconnect();
  }

  try {
    for (let round = 0; round < JOIN_ROUNDS; round++) await participant.arrive(terms);
  } catch (error) {
    await leave(signal?.aborted ? "it was interrupted" : messageOf(error));
    throw error;
  }
  transport.setWaiting?.(false);
  const { leastAheadMs: minOffsetMs, ...placeOnHost } = participant.standing as Standing;
  const clock =
    rank === 0 ? { clockOffsetMs: 0, clockErrorMs: 0 } : estimateOffset(minOffsetMs, participant.maxOffsetMs);

  async function barrier(barrierTerms: Terms): Promise<void> {
    transport.setWaiting?.(true);
    const startAt = await participant.arrive(barrierTerms).finally(() => transport.setWaiting?.(false));
    const delayMs = startAt + clock.clockOffsetMs - timing.now();
    await sleep(Math.max(0, Math.min(MAX_START_DELAY_MS, delayMs)));
  }

  const { runId } = participant;
  const rankInfo = { rank, size, runId, launcher, host: place.node || host, ...placeOnHost, ...clock };
  return { rankInfo, signal: participant.signal, barrier, leave };
}

function timingOf(options: JoinOptions): ProtocolTiming {
  const { place, now = Date.now, joinMs = DEFAULT_JOIN_MS } = options;
  const beatMs = options.beatMs ?? Math.max(MIN_BEAT_MS, BEAT_MS_PER_RANK * place.size);
  const silenceMs = Math.min(joinMs, MAX_SILENCE_MS);
  const silentBeats = options.silentBeats ?? Math.max(MIN_SILENT_BEATS, Math.ceil(silenceMs / beatMs));
  return { now, joinMs, beatMs, silentBeats };
}

/** Such as `0-7,16`. It is empty where the system does not tell. */
function allowedCpus(): string {
  return readTextIfPresent("/proc/self/status")?.match(/^Cpus_allowed_list:\s*(.*)/m)?.[1] ?? "";
}

/**
 * Takes the middle of the bounds. If they include 0, the offset is taken to be 0, since clocks that are synchronised
 * agree more closely than these bounds can tell.
 */
function estimateOffset(minOffsetMs: number, maxOffsetMs: number): ClockOffset {
  const low = minOffsetMs - CLOCK_RESOLUTION_MS;
  const high = maxOffsetMs + CLOCK_RESOLUTION_MS;
  const clockOffsetMs = low <= 0 && high >= 0 ? 0 : Math.round((low + high) / 2);
  const clockErrorMs = Math.max(Math.abs(high - clockOffsetMs), Math.abs(clockOffsetMs - low));
  return { clockOffsetMs, clockErrorMs };
}

/** Rank 0's own participant talks to the coordinator directly, without the transport. */
async function startCoordinator(
  coordinator: Coordinator,
  participant: Participant,
  transport: Transport,
  endRun: () => void,
): Promise<Disconnect> {
  const link = await transport.listen(coordinator.runId, coordinator);
  participant.open((state) => queueMicrotask(() => coordinator.onRankState(state)), endRun);
  coordinator.open((state) => {
    link.publish(state);
    participant.onRunState(state);
  }, endRun);
  return () => {
    coordinator.close();
    return link.close();
  };
}

function connectToCoordinator(
  participant: Participant,
  transport: Transport,
  endRun: () => void,
): Disconnect {
  const link = transport.connect(participant);
  participant.open(link.send, endRun);
  return link.close;
}

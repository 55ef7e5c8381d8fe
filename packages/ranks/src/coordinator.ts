import { randomUUID } from "node:crypto";
import { formatRanges, groupBy } from "@llmkit/core";
import type { RankErrorCode } from "./error.js";
import type { Place } from "./place.js";
import {
  type CoordinatorEvents,
  describeSilence,
  JOIN_ROUNDS,
  type ProtocolTiming,
  type RankState,
  type RunState,
  type Standing,
  type Transport,
} from "./protocol.js";
import type { Terms } from "./types.js";

// A barrier's start is set a little in the future, so that the news reaches every rank in time. This lead is the
// slowest round trip that was seen while joining, within these bounds.
const MIN_LEAD_MS = 10;
const MAX_LEAD_MS = 2000;
/** Newcomers are answered together after this long, plus a millisecond for each rank of the run. */
const WELCOME_DELAY_MS = 20;

/** What the coordinator knows of one rank. */
interface KnownRank {
  state: RankState;
  /** The lower bound on how far the rank's clock is ahead of this one. */
  minOffsetMs: number;
  silentBeats: number;
  /** The rank has left or died. */
  isGone: boolean;
}

/**
 * Rank 0's side of the protocol. It releases a barrier when all ranks have reached it, and publishes the
 * first failure.
 */
export class Coordinator implements CoordinatorEvents {
  readonly #run: RunState;
  readonly #ranks = new Map<number, KnownRank>();
  readonly #tokens = new Set<string>();
  /** Processes that claimed a rank which was taken. The run stays open until they have heard why it failed. */
  readonly #duplicateTokens = new Set<string>();
  readonly #timers: NodeJS.Timeout[] = [];
  #welcomeTimer?: NodeJS.Timeout;
  #leadMs = MIN_LEAD_MS;
  #send: (state: RunState) => void = () => undefined;
  #onAllGone: () => void = () => undefined;

  constructor(
    private readonly place: Place,
    private readonly timing: ProtocolTiming,
    private readonly transport: Pick<Transport, "where" | "advice">,
  ) {
    this.#run = { runId: randomUUID(), job: place.job, sentAt: 0, round: 0, startAt: 0 };
  }

  get runId(): string {
    return this.#run.runId;
  }

  /** `onAllGone` is called once every rank has left or died. */
  open(send: (state: RunState) => void, onAllGone: () => void): void {
    this.#send = send;
    this.#onAllGone = onAllGone;
    this.#timers.push(
      setInterval(() => this.#heartbeat(), this.timing.beatMs),
      setTimeout(() => this.#failIfRanksMissing(), this.timing.joinMs),
    );
    this.#publish();
  }

  close(): void {
    for (const timer of this.#timers) clearTimeout(timer);
    clearTimeout(this.#welcomeTimer);
    this.#send = () => undefined;
  }

  onRankState(state: RankState): void {
    if (state.runId !== this.runId) return;
    if (!this.#tokens.has(state.token)) this.#admit(state);
    if (state.left && this.#duplicateTokens.delete(state.token)) this.#checkBarrier();
    const known = this.#ranks.get(state.rank);
    if (known?.state.token !== state.token) return;
    // The message was sent before it arrived, so any lead of its timestamp is the clock's.
    known.minOffsetMs = Math.max(known.minOffsetMs, state.sentAt - this.timing.now());
    known.silentBeats = 0;
    // Messages in a folder can be read out of order.
    if (state.round >= known.state.round) known.state = state;
    if (state.left) known.isGone = true;
    if (state.problem) this.#fail("rank-lost", `${nameOf(state)} stopped: ${state.problem}`);
    this.#checkBarrier();
  }

  onRankLost(token: string, how = "died"): void {
    if (this.#duplicateTokens.delete(token)) this.#checkBarrier();
    const known = [...this.#ranks.values()].find(({ state }) => state.token === token);
    if (!known || known.isGone) return;
    known.isGone = true;
    this.#fail("rank-lost", `${nameOf(known.state)} ${how}`);
    this.#checkBarrier();
  }

  #admit(state: RankState): void {
    // After the first barrier the run has all of its ranks, so a newcomer belongs to another run.
    if (this.#run.round > 0) return;
    const { size } = this.place;
    const rival = this.#ranks.get(state.rank)?.state;
    this.#tokens.add(state.token);
    if (rival) this.#duplicateTokens.add(state.token);
    else this.#ranks.set(state.rank, { state, minOffsetMs: -Infinity, silentBeats: 0, isGone: false });
    if (state.size !== size) {
      this.#fail("ranks-differ", `${nameOf(state)} counts ${state.size} ranks, but rank 0 counts ${size}`);
    } else if (rival) {
      const message =
        `two processes are rank ${state.rank}, on ${rival.host} and ${state.host}; ` +
        "runs at the same time need places of their own to meet";
      this.#fail("ranks-differ", message, "rendezvous");
    }
    this.#welcomeTimer ??= setTimeout(() => this.#publish(), WELCOME_DELAY_MS + size);
  }

  /** Releases the next barrier if every rank has reached it with rank 0's terms. */
  #checkBarrier(): void {
    const ranks = [...this.#ranks.values()];
    const areAllGone = ranks.length > 0 && ranks.every(({ isGone }) => isGone);
    if (areAllGone && this.#duplicateTokens.size === 0) this.#onAllGone();
    if (this.#run.failure || ranks.length < this.place.size) return;

    const waitingCount = ranks.filter(({ state }) => state.round > this.#run.round).length;
    if (waitingCount === 0) return;
    const gone = ranks.find(({ isGone }) => isGone);
    if (gone) {
      this.#fail("ranks-differ", `${nameOf(gone.state)} ended while others had more to run`);
      return;
    }
    if (waitingCount < ranks.length) return;

    const ownTerms = this.#ranks.get(0)?.state.terms ?? {};
    const difference = ranks.map(({ state }) => describeDifference(state, ownTerms)).find(Boolean);
    if (difference) this.#fail("ranks-differ", `${difference}; give every rank the same flags`);
    else this.#releaseBarrier();
  }

  #releaseBarrier(): void {
    const run = this.#run;
    const now = this.timing.now();
    run.round++;
    const isJoining = run.round <= JOIN_ROUNDS;
    if (isJoining && run.round > 1) {
      const roundTripMs = now - run.startAt;
      this.#leadMs = Math.min(MAX_LEAD_MS, Math.max(this.#leadMs, roundTripMs));
    }
    run.startAt = isJoining ? now : now + this.#leadMs;
    run.standings = run.round === JOIN_ROUNDS ? this.#standings() : undefined;
    this.#publish();
  }

  #standings(): Standing[] {
    const ranks = [...this.#ranks.values()].sort((a, b) => a.state.rank - b.state.rank);
    const standings = new Map<KnownRank, Standing>();
    for (const hostRanks of groupBy(ranks, ({ state }) => state.host)) {
      for (const [localRank, known] of hostRanks.entries()) {
        standings.set(known, {
          leastAheadMs: known.minOffsetMs,
          localRank,
          localSize: hostRanks.length,
          cpuSharers: hostRanks.filter((other) => other.state.cpus === known.state.cpus).length,
        });
      }
    }
    return ranks.flatMap((known) => standings.get(known) ?? []);
  }

  /** Silence is counted in heartbeats and not in seconds, so that a pause of this process is not taken for a death. */
  #heartbeat(): void {
    for (const known of this.#ranks.values()) {
      if (known.isGone) continue;
      known.silentBeats++;
      if (known.silentBeats > this.timing.silentBeats) {
        this.onRankLost(known.state.token, describeSilence(this.timing));
      }
    }
    this.#publish();
  }

  #failIfRanksMissing(): void {
    const { size } = this.place;
    const missing = [...Array(size).keys()].filter((rank) => !this.#ranks.has(rank));
    if (missing.length === 0) return;
    const who = `${missing.length === 1 ? "rank" : "ranks"} ${formatRanges(missing)} of ${size}`;
    const { where, advice } = this.transport;
    const message = `${who} did not come to ${where} within ${this.timing.joinMs / 1000} s; ${advice}`;
    this.#fail("ranks-missing", message, "rendezvous");
  }

  #fail(code: RankErrorCode, message: string, option?: string): void {
    if (this.#run.failure) return;
    this.#run.failure = { code, message, option };
    this.#publish();
  }

  #publish(): void {
    clearTimeout(this.#welcomeTimer);
    this.#welcomeTimer = undefined;
    const tokens = this.#run.round <= 1 ? [...this.#tokens] : undefined;
    this.#send({ ...this.#run, tokens, sentAt: this.timing.now() });
  }
}

function nameOf({ rank, host }: RankState): string {
  return `rank ${rank} (${host})`;
}

/** Describes the first term in which a rank differs from rank 0, if there is one. */
function describeDifference(state: RankState, ownTerms: Terms): string | undefined {
  for (const name of Object.keys({ ...ownTerms, ...state.terms })) {
    const theirs = JSON.stringify(state.terms[name]) ?? "none";
    const ours = JSON.stringify(ownTerms[name]) ?? "none";
    if (theirs !== ours) return `${nameOf(state)} has ${name} ${theirs}, but rank 0 has ${ours}`;
  }
  return undefined;
}

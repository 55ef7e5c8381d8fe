import { randomBytes } from "node:crypto";
import { RankError } from "./error.js";
import {
  describeSilence,
  type ParticipantEvents,
  type ProtocolTiming,
  type RankState,
  type RunState,
  type Standing,
  type Transport,
} from "./protocol.js";
import type { Terms } from "./types.js";

type Identity = Pick<RankState, "rank" | "size" | "host" | "cpus"> & { job?: string };

/** One rank's side of the protocol. It reports the barrier that it has reached, and follows the run's state. */
export class Participant implements ParticipantEvents {
  readonly #failed = new AbortController();
  readonly #state: RankState;
  readonly #job?: string;
  readonly #timers: NodeJS.Timeout[] = [];
  #send: (state: RankState) => void = () => undefined;
  #isJoined = false;
  #silentBeats = 0;
  #waiter?: { resolve(startAt: number): void; reject(reason: unknown): void };
  #onCoordinatorGone: () => void = () => undefined;
  /** The upper bound on how far this clock is ahead of rank 0's. */
  maxOffsetMs = Infinity;
  /** Set at the end of joining. */
  standing?: Standing;

  constructor(
    { job, ...identity }: Identity,
    private readonly timing: ProtocolTiming,
    private readonly transport: Pick<Transport, "where" | "advice">,
  ) {
    this.#job = job;
    this.#state = {
      ...identity,
      runId: "",
      token: randomBytes(6).toString("hex"),
      sentAt: 0,
      round: 0,
      terms: {},
    };
  }

  get runId(): string {
    return this.#state.runId;
  }

  /** Aborts when the run cannot go on. */
  get signal(): AbortSignal {
    return this.#failed.signal;
  }

  open(send: (state: RankState) => void, onCoordinatorGone: () => void): void {
    this.#send = send;
    this.#onCoordinatorGone = onCoordinatorGone;
    const { beatMs, joinMs } = this.timing;
    const { where, advice } = this.transport;
    const failIfNotJoined = (): void => {
      const message = `rank 0 did not come to ${where} within ${joinMs / 1000} s; ${advice}`;
      // Once rank 0 has answered, it reports the failure, since it knows which ranks are missing.
      if (!this.#isJoined) this.fail(new RankError("ranks-missing", message, { option: "rendezvous" }));
    };
    this.#timers.push(
      setInterval(() => this.#heartbeat(), beatMs),
      setTimeout(failIfNotJoined, joinMs),
    );
  }

  close(): void {
    for (const timer of this.#timers) clearTimeout(timer);
  }

  /** Waits at the next barrier, and gives the time at which to go on, by rank 0's clock. */
  arrive(terms: Terms): Promise<number> {
    return new Promise((resolve, reject) => {
      this.signal.throwIfAborted();
      this.#waiter = { resolve, reject };
      this.#report({ round: this.#state.round + 1, terms });
    });
  }

  leave(problem?: string): void {
    this.#report({ left: true, problem });
  }

  isJoined(): boolean {
    return this.#isJoined;
  }

  onRunState(run: RunState): void {
    if (run.runId !== this.runId) {
      // A rank follows a new coordinator only while both are still joining, and only within its own launch.
      if (this.#isJoined || run.round > 0 || run.job !== this.#job) return;
      this.maxOffsetMs = Infinity;
      this.#report({ runId: run.runId });
    }
    this.#isJoined ||= run.tokens?.includes(this.#state.token) ?? false;
    if (!this.#isJoined) return;
    this.#silentBeats = 0;
    this.maxOffsetMs = Math.min(this.maxOffsetMs, this.timing.now() - run.sentAt);
    this.standing ??= run.standings?.[this.#state.rank];
    const { failure } = run;
    if (failure) this.fail(new RankError(failure.code, failure.message, { option: failure.option }));
    else if (run.round >= this.#state.round) this.#waiter?.resolve(run.startAt);
  }

  onCoordinatorLost(how = "died"): void {
    if (!this.#state.left) this.fail(new RankError("rank-lost", `rank 0 ${how}`));
    this.#onCoordinatorGone();
  }

  fail(reason: unknown): void {
    this.#failed.abort(reason);
    this.#waiter?.reject(this.signal.reason);
  }

  #heartbeat(): void {
    if (this.#isJoined) this.#silentBeats++;
    if (this.#silentBeats > this.timing.silentBeats) this.onCoordinatorLost(describeSilence(this.timing));
    else this.#report({});
  }

  #report(changes: Partial<RankState>): void {
    Object.assign(this.#state, changes, { sentAt: this.timing.now() });
    // Until a coordinator has been seen, there is nobody to send to.
    if (this.runId) this.#send({ ...this.#state });
  }
}

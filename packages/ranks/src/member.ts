import { randomBytes } from "node:crypto";
import { RankError } from "./error.js";
import type { Board, MemberEvents, Note, Standing, Timing, Transport } from "./protocol.js";

type Identity = Pick<Note, "rank" | "size" | "host" | "cpus"> & { job?: string };

/** One rank's side: says where it is, and follows the board. */
export class Member implements MemberEvents {
  readonly #failed = new AbortController();
  readonly #note: Note;
  readonly #job?: string;
  readonly #timers: NodeJS.Timeout[] = [];
  #send: (note: Note) => void = () => undefined;
  #joined = false;
  #silentBeats = 0;
  #waiter?: { resolve(startAt: number): void; reject(reason: unknown): void };
  #onHubGone: () => void = () => undefined;
  /** This clock is at most so far ahead of rank 0's. */
  mostAheadMs = Infinity;
  standing?: Standing;

  constructor(
    { job, ...identity }: Identity,
    private readonly timing: Timing,
    private readonly transport: Pick<Transport, "where" | "advice">,
  ) {
    this.#job = job;
    this.#note = {
      ...identity,
      runId: "",
      token: randomBytes(6).toString("hex"),
      sentAt: 0,
      round: 0,
      terms: {},
    };
  }

  get runId(): string {
    return this.#note.runId;
  }

  /** Aborts when the run cannot go on. */
  get signal(): AbortSignal {
    return this.#failed.signal;
  }

  open(send: (note: Note) => void, onHubGone: () => void): void {
    this.#send = send;
    this.#onHubGone = onHubGone;
    const { beatMs, joinMs } = this.timing;
    const { where, advice } = this.transport;
    const giveUp = (): void => {
      const message = `rank 0 did not come to ${where} within ${joinMs / 1000} s; ${advice}`;
      // Once rank 0 has answered, it is the one that knows who is missing.
      if (!this.#joined) this.fail(new RankError("ranks-missing", message, { option: "rendezvous" }));
    };
    this.#timers.push(
      setInterval(() => this.#beat(), beatMs),
      setTimeout(giveUp, joinMs),
    );
  }

  close(): void {
    for (const timer of this.#timers) clearTimeout(timer);
  }

  /** Gives the time to go on, by rank 0's clock. */
  arrive(terms: Note["terms"]): Promise<number> {
    return new Promise((resolve, reject) => {
      this.signal.throwIfAborted();
      this.#waiter = { resolve, reject };
      this.#tell({ round: this.#note.round + 1, terms });
    });
  }

  leave(problem?: string): void {
    this.#tell({ left: true, problem });
  }

  isJoined(): boolean {
    return this.#joined;
  }

  see(board: Board): void {
    if (board.runId !== this.runId) {
      if (this.#joined || board.round > 0 || board.job !== this.#job) return;
      this.mostAheadMs = Infinity;
      this.#tell({ runId: board.runId });
    }
    this.#joined ||= board.tokens?.includes(this.#note.token) ?? false;
    if (!this.#joined) return;
    this.#silentBeats = 0;
    this.mostAheadMs = Math.min(this.mostAheadMs, this.timing.now() - board.sentAt);
    this.standing ??= board.standings?.[this.#note.rank];
    const { failure } = board;
    if (failure) this.fail(new RankError(failure.code, failure.message, { option: failure.option }));
    else if (board.round >= this.#note.round) this.#waiter?.resolve(board.startAt);
  }

  closed(how = "died"): void {
    if (!this.#note.left) this.fail(new RankError("rank-lost", `rank 0 ${how}`));
    this.#onHubGone();
  }

  fail(reason: unknown): void {
    this.#failed.abort(reason);
    this.#waiter?.reject(this.signal.reason);
  }

  #beat(): void {
    const { beatMs, silentBeats } = this.timing;
    if (this.#joined && ++this.#silentBeats > silentBeats)
      this.closed(`has been silent for ${(beatMs * silentBeats) / 1000} s`);
    else this.#tell({});
  }

  #tell(changes: Partial<Note>): void {
    Object.assign(this.#note, changes, { sentAt: this.timing.now() });
    if (this.runId) this.#send({ ...this.#note });
  }
}

import { randomUUID } from "node:crypto";
import { formatRanges } from "@llmkit/core";
import type { RankErrorCode } from "./error.js";
import type { Place } from "./place.js";
import {
  type Board,
  JOIN_ROUNDS,
  type Note,
  type Standing,
  type Timing,
  type Transport,
} from "./protocol.js";

// How far ahead a start is set, so that the word reaches every rank in time.
const LEAD_MS = { least: 10, most: 2000 };

interface RankInfo {
  note: Note;
  leastAheadMs: number;
  silentBeats: number;
  gone: boolean;
}

/** Rank 0's side: lets a meeting end when all have come, and tells all of the first failure. */
export class Hub {
  readonly #board: Board;
  readonly #seats = new Map<number, RankInfo>();
  readonly #tokens = new Set<string>();
  readonly #timers: NodeJS.Timeout[] = [];
  #welcome?: NodeJS.Timeout;
  #leadMs = LEAD_MS.least;
  #publish: (board: Board) => void = () => undefined;
  #onEmpty: () => void = () => undefined;

  constructor(
    private readonly place: Place,
    private readonly timing: Timing,
    private readonly transport: Pick<Transport, "where" | "advice">,
  ) {
    this.#board = { runId: randomUUID(), job: place.job, sentAt: 0, round: 0, startAt: 0 };
  }

  get runId(): string {
    return this.#board.runId;
  }

  /** `onEmpty` is called once every rank has left or died. */
  open(publish: (board: Board) => void, onEmpty: () => void): void {
    this.#publish = publish;
    this.#onEmpty = onEmpty;
    this.#timers.push(
      setInterval(() => this.#beat(), this.timing.beatMs),
      setTimeout(() => this.#endJoining(), this.timing.joinMs),
    );
    this.#announce();
  }

  close(): void {
    for (const timer of [...this.#timers, this.#welcome]) clearTimeout(timer);
    this.#publish = () => undefined;
  }

  hear(note: Note): void {
    if (note.runId !== this.runId) return;
    if (!this.#tokens.has(note.token)) this.#admit(note);
    const rankInfo = this.#seats.get(note.rank);
    if (rankInfo?.note.token !== note.token) return;
    // It was sent before it came, whatever the two clocks say.
    rankInfo.leastAheadMs = Math.max(rankInfo.leastAheadMs, note.sentAt - this.timing.now());
    rankInfo.silentBeats = 0;
    if (note.round >= rankInfo.note.round) rankInfo.note = note;
    rankInfo.gone ||= note.left === true;
    if (note.problem) this.#fail("rank-lost", `${nameOf(note)} stopped: ${note.problem}`);
    this.#advance();
  }

  lose(token: string, how = "died"): void {
    const rankInfo = [...this.#seats.values()].find(({ note }) => note.token === token);
    if (!rankInfo || rankInfo.gone) return;
    rankInfo.gone = true;
    this.#fail("rank-lost", `${nameOf(rankInfo.note)} ${how}`);
    this.#advance();
  }

  #admit(note: Note): void {
    if (this.#board.round > 0) return;
    const { size } = this.place;
    const rival = this.#seats.get(note.rank)?.note;
    this.#tokens.add(note.token);
    if (!rival) this.#seats.set(note.rank, { note, leastAheadMs: -Infinity, silentBeats: 0, gone: false });
    if (note.size !== size)
      this.#fail("ranks-differ", `${nameOf(note)} counts ${note.size} ranks, but rank 0 counts ${size}`);
    else if (rival) {
      const claim = `two processes are rank ${note.rank}, on ${rival.host} and ${note.host}`;
      this.#fail(
        "ranks-differ",
        `${claim}; runs at the same time need places of their own to meet`,
        "rendezvous",
      );
    }
    // One board answers many newcomers.
    this.#welcome ??= setTimeout(() => this.#announce(), 20 + size);
  }

  #advance(): void {
    const board = this.#board;
    const seats = [...this.#seats.values()];
    if (seats.length > 0 && seats.every(({ gone }) => gone)) this.#onEmpty();
    if (board.failure || seats.length < this.place.size) return;
    const waiting = seats.filter(({ note }) => note.round > board.round);
    const ended = waiting.length > 0 && seats.find(({ gone }) => gone);
    if (ended) this.#fail("ranks-differ", `${nameOf(ended.note)} ended while others had more to run`);
    if (ended || waiting.length < seats.length) return;

    const own = this.#seats.get(0)?.note.terms ?? {};
    const difference = seats.map(({ note }) => differenceOf(note, own)).find(Boolean);
    if (difference) this.#fail("ranks-differ", `${difference}; give every rank the same flags`);
    else this.#release();
  }

  #release(): void {
    const board = this.#board;
    const now = this.timing.now();
    const isJoining = ++board.round <= JOIN_ROUNDS;
    if (isJoining && board.round > 1)
      this.#leadMs = Math.min(LEAD_MS.most, Math.max(this.#leadMs, now - board.startAt));
    board.startAt = isJoining ? now : now + this.#leadMs;
    board.standings = board.round === JOIN_ROUNDS ? this.#standings() : undefined;
    this.#announce();
  }

  #standings(): Standing[] {
    const seats = [...this.#seats.values()].sort((a, b) => a.note.rank - b.note.rank);
    const hosts = new Map<string, Note[]>();
    for (const { note } of seats) hosts.set(note.host, [...(hosts.get(note.host) ?? []), note]);
    return seats.map(({ note, leastAheadMs }) => {
      const local = hosts.get(note.host) ?? [];
      const cpuSharers = local.filter(({ cpus }) => cpus === note.cpus).length;
      return { leastAheadMs, localRank: local.indexOf(note), localSize: local.length, cpuSharers };
    });
  }

  /** Beats are counted, not seconds, so that a pause of this process is not taken for the others' silence. */
  #beat(): void {
    const { beatMs, silentBeats } = this.timing;
    for (const rankInfo of this.#seats.values()) {
      if (!rankInfo.gone && ++rankInfo.silentBeats > silentBeats)
        this.lose(rankInfo.note.token, `has been silent for ${(beatMs * silentBeats) / 1000} s`);
    }
    this.#announce();
  }

  #endJoining(): void {
    const { size } = this.place;
    const missing = [...Array(size).keys()].filter((rank) => !this.#seats.has(rank));
    if (missing.length === 0) return;
    const who = `${missing.length === 1 ? "rank" : "ranks"} ${formatRanges(missing)} of ${size}`;
    const { where, advice } = this.transport;
    const message = `${who} did not come to ${where} within ${this.timing.joinMs / 1000} s; ${advice}`;
    this.#fail("ranks-missing", message, "rendezvous");
  }

  #fail(code: RankErrorCode, message: string, option?: string): void {
    if (this.#board.failure) return;
    this.#board.failure = { code, message, option };
    this.#announce();
  }

  #announce(): void {
    clearTimeout(this.#welcome);
    this.#welcome = undefined;
    const tokens = this.#board.round <= 1 ? [...this.#tokens] : undefined;
    this.#publish({ ...this.#board, tokens, sentAt: this.timing.now() });
  }
}

function nameOf({ rank, host }: Note): string {
  return `rank ${rank} (${host})`;
}

function differenceOf(note: Note, own: Note["terms"]): string | undefined {
  const shown = (terms: Note["terms"], name: string): string => JSON.stringify(terms[name]) ?? "none";
  const name = Object.keys({ ...own, ...note.terms }).find(
    (key) => shown(own, key) !== shown(note.terms, key),
  );
  return name && `${nameOf(note)} has ${name} ${shown(note.terms, name)}, but rank 0 has ${shown(own, name)}`;
}

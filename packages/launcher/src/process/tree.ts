import { pollUntil } from "../waiting.js";
import { hasVariable, isAlive, listProcesses, type ProcessEntry } from "./table.js";

/** Even SIGKILL takes a moment, so a caller's shorter limit would report survivors that are none. */
const MIN_KILL_WAIT_MS = 1000;

export interface TreeRoot {
  /** The leader of the server's session and process group. */
  pid: number;
  startedAt: number;
  /** A variable that only the server and what it starts have in their environment. */
  marker: string;
}

export interface Ending {
  /** SIGTERM was not enough. */
  forced: boolean;
  survivors: number[];
}

/**
 * A server and all that it started. Workers leave the process group, lose their parent, or overwrite their
 * environment to set a title, so a process belongs if any one of session, ancestry and marker says so.
 */
export class ProcessTree {
  readonly #root: TreeRoot;
  /** Start times by process id, of every member seen. */
  readonly #seen = new Map<number, number>();

  constructor(root: TreeRoot) {
    this.#root = root;
    this.#seen.set(root.pid, root.startedAt);
  }

  /** Every member seen so far, living or not. */
  get pids(): ReadonlySet<number> {
    return new Set(this.#seen.keys());
  }

  /** The ids to signal. Without /proc, that is the group's. */
  living(): number[] {
    const { pid, startedAt } = this.#root;
    const recent = listProcesses()?.filter((entry) => entry.startedAt >= startedAt && !entry.ended);
    if (!recent) return isAlive(-pid) ? [-pid] : [];

    // A set visits what is added to it during the loop.
    const members = new Set(recent.filter((entry) => this.#belongs(entry)));
    for (const member of members) {
      this.#seen.set(member.pid, member.startedAt);
      for (const entry of recent) {
        if (entry.parent === member.pid) members.add(entry);
      }
    }
    return [...members].map((member) => member.pid);
  }

  /** Sends SIGTERM, and SIGKILL to what is left after `graceMs`; then waits up to `limitMs` more. */
  async end(graceMs: number, limitMs: number): Promise<Ending> {
    this.#signal("SIGTERM");
    if (await pollUntil(() => this.living().length === 0, graceMs)) return { forced: false, survivors: [] };
    // SIGKILL is sent each round, since a member may fork between the listing and the signal.
    await pollUntil(() => this.#signal("SIGKILL") === 0, Math.max(limitMs, MIN_KILL_WAIT_MS));
    return { forced: true, survivors: this.living() };
  }

  #belongs({ pid, session, startedAt }: ProcessEntry): boolean {
    return (
      session === this.#root.pid || this.#seen.get(pid) === startedAt || hasVariable(pid, this.#root.marker)
    );
  }

  /** Gives how many members were alive. */
  #signal(signal: NodeJS.Signals): number {
    const living = this.living();
    for (const pid of living) {
      try {
        process.kill(pid, signal);
      } catch {
        // It has just ended, or it runs as another user and is reported as a survivor.
      }
    }
    return living.length;
  }
}

// Ranks meet in a folder that all can see:
//   .llmkit-ranks-JOB/current      the id of the latest run
//   .llmkit-ranks-JOB/RUN/board    which rank 0 replaces
//   .llmkit-ranks-JOB/RUN/in/      a file for each note, which rank 0 reads and removes
import { mkdir, readdir, readFile, rename, rm, rmdir, unlink, writeFile } from "node:fs/promises";
import { basename, dirname, join } from "node:path";
import { checkWritable, codeOf, messageOf } from "@llmkit/core";
import { RankError } from "./error.js";
import type { Place } from "./place.js";
import { type Board, type Note, parseMessage, type Transport } from "./protocol.js";

const NOTES_AT_ONCE = 64;
const ignore = (): undefined => undefined;

export async function overFolder(folder: string, { job, size }: Place): Promise<Transport> {
  const root = join(folder, `.llmkit-ranks${job ? `-${job.replace(/[^\w.-]/g, "_").slice(-100)}` : ""}`);
  const refuse = (error: unknown): never => {
    const reason = messageOf(error).replace(/^cannot write .*: (its folder)?/, (_, it) => (it ? "it" : ""));
    throw new RankError("cannot-meet", `the ranks cannot meet in ${folder}: ${reason}`, {
      option: "rendezvous",
    });
  };
  await checkWritable(join(folder, ".llmkit-probe")).catch(refuse);
  const poller = new Poller(size);
  return {
    where: folder,
    advice: "all must be started and see that folder, or else be given HOST:PORT of rank 0",
    setWaiting: (isWaiting) => poller.setWaiting(isWaiting),

    async host(runId, events) {
      const [run, inbox] = [join(root, runId), join(root, runId, "in")];
      await mkdir(inbox, { recursive: true }).catch(refuse);
      await replace(join(root, "current"), runId, runId).catch(refuse);
      const take = async (name: string): Promise<void> => {
        const note = parseMessage<Note>(await readFile(join(inbox, name), "utf8").catch(ignore));
        if (!note) return;
        events.hear(note);
        await unlink(join(inbox, name)).catch(ignore);
      };
      const stop = poller.start(async () => {
        const names = (await readdir(inbox)).filter((name) => !name.endsWith(".tmp"));
        while (names.length > 0) await Promise.all(names.splice(0, NOTES_AT_ONCE).map(take));
      });
      const writer = inTurn<Board>((board) => replace(join(run, "board"), JSON.stringify(board), runId));
      return {
        publish: writer.write,
        async close() {
          await Promise.all([stop(), writer.end()]);
          if ((await readFresh(join(root, "current")).catch(ignore)) === runId)
            await unlink(join(root, "current")).catch(ignore);
          await rm(run, { recursive: true, force: true, maxRetries: 3 }).catch(ignore);
          await rmdir(root).catch(ignore);
        },
      };
    },

    visit(events) {
      let [runId, seen, sent] = ["", "", 0];
      const stop = poller.start(async () => {
        if (!events.isJoined()) runId = basename((await readFresh(join(root, "current"))) ?? "");
        const text = await readFresh(join(root, runId, "board")).catch((error) => {
          if (codeOf(error) === "ENOENT" && events.isJoined()) events.closed();
          return undefined;
        });
        // A board that has not changed is no sign of life.
        const board = text === seen ? undefined : parseMessage<Board>(text);
        seen = text ?? seen;
        if (board) events.see(board);
      });
      const writer = inTurn<Note>((note) =>
        replace(join(root, runId, "in", `${note.token}-${sent++}`), JSON.stringify(note), note.token),
      );
      return { send: writer.write, close: async () => void (await Promise.all([stop(), writer.end()])) };
    },
  };
}

/** NFS remembers for up to a minute that a name was missing, unless its folder is opened. */
async function readFresh(path: string): Promise<string | undefined> {
  return (await readdir(dirname(path))).includes(basename(path)) ? readFile(path, "utf8") : undefined;
}

/** Without `writeFileAtomic`'s fsync, which would disturb a file system that is being measured. */
async function replace(path: string, text: string, writer: string): Promise<void> {
  await writeFile(`${path}.${writer}.tmp`, text);
  await rename(`${path}.${writer}.tmp`, path);
}

/** Writes one message at a time. One that fails is made up for by the next beat. */
function inTurn<Message>(write: (message: Message) => Promise<void>): {
  write(message: Message): void;
  end(): Promise<void>;
} {
  let last = Promise.resolve();
  return {
    write(message) {
      last = last.then(() => write(message)).catch(ignore);
    },
    end: () => last,
  };
}

/** Looks often while this rank waits, and seldom while it measures. The more ranks, the less often each looks. */
class Poller {
  #isWaiting = true;
  #wake: () => void = ignore;

  constructor(private readonly size: number) {}

  setWaiting(isWaiting: boolean): void {
    this.#isWaiting = isWaiting;
    if (isWaiting) this.#wake();
  }

  /** Gives what stops it. */
  start(look: () => Promise<void>): () => Promise<void> {
    let isStopped = false;
    const loop = async (): Promise<void> => {
      while (!isStopped) {
        await look().catch(ignore);
        if (!isStopped) await this.#rest();
      }
    };
    const looping = loop();
    return () => {
      isStopped = true;
      this.#wake();
      return looping;
    };
  }

  #rest(): Promise<void> {
    const ms = this.#isWaiting ? 8 + this.size / 4 : 500 + 2 * this.size;
    return new Promise((resolve) => {
      // At random, so that some message is read just after it was written, which bounds the clocks closely.
      const timer = setTimeout(resolve, ms * (0.5 + Math.random()));
      this.#wake = () => {
        clearTimeout(timer);
        resolve();
      };
    });
  }
}

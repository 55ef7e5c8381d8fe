import { createWriteStream, type WriteStream } from "node:fs";
import { finished } from "node:stream/promises";
import { checkWritable, messageOf } from "@llmkit/system";
import { UsageError } from "./exit.js";

/** JSON lines, written as they come and each in one piece, so that a killed run leaves whole lines. */
export interface LineFile {
  write(value: unknown): void;
  /** Throws if any line was not written. A file to be replaced is emptied if no line came. */
  close(): Promise<void>;
}

/** Checks the path now, and touches the file only at the first line or the close. */
export async function openLineFile(
  path: string,
  flag: string,
  mode: "append" | "replace",
): Promise<LineFile> {
  const { isStream } = await checkWritable(path).catch((cause) => {
    throw new UsageError(`${messageOf(cause)} (--${flag})`, { cause });
  });
  let stream: WriteStream | undefined;
  const opened = (): WriteStream => {
    stream ??= createWriteStream(path, { flags: mode === "append" || isStream ? "a" : "w" }).on(
      "error",
      () => undefined,
    );
    return stream;
  };
  return {
    write(value) {
      opened().write(`${JSON.stringify(value)}\n`);
    },
    async close() {
      if (!stream && mode === "append") return;
      await finished(opened().end()).catch((cause) => {
        throw new Error(`cannot write ${path}: ${messageOf(cause)} (--${flag})`, { cause });
      });
    },
  };
}

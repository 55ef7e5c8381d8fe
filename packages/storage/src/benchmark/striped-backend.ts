// The backend of `--files N`, which deals the pages out over several large files.
import type { FileClient } from "../client/client.js";
import { Transfer } from "../client/transfers.js";
import { Fifo } from "../fifo.js";
import type { PageBackend } from "./backend.js";
import type { WriteSequence } from "./write-sequence.js";

/** Each client can take the whole depth, since pages come in a shuffled order. This keeps their sum within it. */
export function stripedBackend(clients: FileClient[], writes: WriteSequence): PageBackend {
  const [first] = clients;
  const waiting = new Fifo<() => void>();
  let inFlight = 0;
  const clientOf = (page: number): FileClient => clients[page % clients.length];
  const offsetOf = (page: number): number => Math.floor(page / clients.length) * first.pageBytes;
  const forAll = async (call: (client: FileClient) => Promise<void>): Promise<void> => {
    await Promise.all(clients.map(call));
  };
  const flush = (): Promise<void> => forAll((client) => client.flush());

  return {
    client: {
      path: first.path,
      pageBytes: first.pageBytes,
      info: first.info,
      allocatePages: (count) => first.allocatePages(count),
      flush,
      dropCache: () => forAll((client) => client.dropCache()),
    },
    writes,
    readableWrites: writes.pageCount,
    start(transfer, direction, { page }) {
      const inFile: Transfer = new Transfer(transfer.buffer, () => {
        inFlight--;
        const sendNext = waiting.shift();
        sendNext?.();
        transfer.direction = direction;
        transfer.bytes = inFile.bytes;
        transfer.latencyMs = inFile.latencyMs;
        transfer.error = inFile.error;
        transfer.done();
      });
      const send = (): void => {
        inFlight++;
        clientOf(page).start(inFile, direction, offsetOf(page));
      };
      if (inFlight < first.info.depth) send();
      else waiting.push(send);
    },
    locate: ({ page }) => `at offset ${offsetOf(page)} of ${clientOf(page).path}`,
    flush,
    close: () => forAll((client) => client.close()),
  };
}

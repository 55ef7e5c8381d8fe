import { expect, test } from "vitest";
import { newClient } from "../../test/clients.js";
import { depthWarnings, enginesFor } from "./choose.js";

test.each([
  ["fuse.hf3fs", "usrbio"],
  ["ext4", "io_uring"],
  ["xfs", "io_uring"],
  [undefined, "io_uring"],
  ...["nfs4", "lustre", "gpfs", "beegfs", "wekafs", "overlay", "fuse.juicefs", "zfs"].map((type) => [
    type,
    "threads",
  ]),
])("auto starts with the engine that suits %s", (type, engine) => {
  expect(enginesFor(type)[0]).toBe(engine);
});

test.each([
  [{}, undefined],
  [{ fileSystem: undefined }, undefined],
  [{ fileSystem: "lustre" }, "on lustre, io_uring may run each job's writes one at a time"],
  [{ fileSystem: "lustre", entries: 1, numjobs: 8 }, undefined],
  [{ fileSystem: "lustre", engine: "threads" }, undefined],
  [{ fileSystem: "fuse.hf3fs", engine: "threads" }, "FUSE runs the writes to one file one at a time"],
  [{ fileSystem: "fuse.hf3fs", engine: "threads", entries: 1 }, undefined],
  [{ isDirect: false }, "buffered writes"],
  [{ isDirect: false, readOnly: true }, undefined],
])("with %o, the note on serial writes is %s", (changes, text) => {
  const access = {
    engine: "io_uring",
    fileSystem: "ext4",
    isDirect: true,
    entries: 8,
    numjobs: 1,
    ...changes,
  };
  const expected = text ? [{ code: "serial-writes", message: expect.stringContaining(text) }] : [];
  expect(depthWarnings(access)).toMatchObject(expected);
});

test("a buffered client uses threads, and says that its writes take turns", async () => {
  const { client } = await newClient({ direct: false });
  expect(client.info).toMatchObject({ engine: "threads", warnings: [{ code: "serial-writes" }] });
});

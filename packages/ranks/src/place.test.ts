import { expect, test } from "vitest";
import { findPlace } from "./place.js";

const batch = { SLURM_JOB_ID: "7", SLURM_NTASKS: "4", SLURM_PROCID: "0" };
const step = { ...batch, SLURM_STEP_ID: "1", SLURM_STEP_NUM_TASKS: "4", SLURM_PROCID: "2" };
const openMpi = { OMPI_COMM_WORLD_RANK: "5", OMPI_COMM_WORLD_SIZE: "8" };

test.each([
  ["srun", {}, step, { launcher: "slurm", rank: 2, size: 4, job: "7.1" }],
  ["mpirun inside an allocation", {}, { ...step, ...openMpi }, { launcher: "mpi", rank: 5, size: 8 }],
  ["MPICH", {}, { PMI_RANK: "1", PMI_SIZE: "2" }, { launcher: "mpi", rank: 1, size: 2 }],
  [
    "an indexed Job",
    { size: 4 },
    { JOB_COMPLETION_INDEX: "3", NODE_NAME: "n3" },
    { rank: 3, size: 4, node: "n3" },
  ],
  ["flags over a launcher", { rank: 1, size: 2 }, step, { launcher: "flags", rank: 1, size: 2 }],
])("finds its place under %s", (_, given, env, place) => {
  expect(findPlace(given, env)).toMatchObject(place);
});

test.each([
  ["no launcher", {}, {}],
  ["a batch script", {}, batch],
  ["salloc's shell", {}, { ...step, SLURM_STEP_ID: "4294967290", SLURM_PROCID: "0" }],
  ["srun --pty", {}, { ...step, SLURM_PTY_PORT: "4000", SLURM_PROCID: "0" }],
  ["a step of one task", {}, { ...step, SLURM_STEP_NUM_TASKS: "1", SLURM_PROCID: "0" }],
  ["a size of 1", { size: 1 }, openMpi],
])("runs alone with %s", (_, given, env) => {
  expect(findPlace(given, env)).toBeUndefined();
});

test.each([
  [{}, { JOB_COMPLETION_INDEX: "0" }, "worldSize must be given, since an indexed Job"],
  [{ rank: 1 }, {}, "worldSize must be given"],
  [{ size: 4 }, batch, "rank must be given"],
  [{ rank: 2, size: 2 }, {}, "rank must be from 0 to 1, got 2"],
  [{ rank: 0, size: 1e9 }, {}, "worldSize must be from 1 to 65536"],
  [{}, { PMI_RANK: "x", PMI_SIZE: "2" }, 'PMI_RANK is "x"'],
])("refuses %j with %j", (given, env, message) => {
  expect(() => findPlace(given, env)).toThrow(message);
});

test("an error carries its option and problem, so that a command can name the flag", () => {
  const problem = "must be from 0 to 1, got 2";
  expect(() => findPlace({ rank: 2, size: 2 }, {})).toThrow(
    expect.objectContaining({ option: "rank", problem }),
  );
});

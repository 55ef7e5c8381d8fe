// Finds this process's rank and the number of ranks, from the flags or from the launcher's environment variables.
import { RankError } from "./error.js";

const MAX_RANKS = 65_536;
// Slurm numbers its own steps, such as salloc's shell, down from 2^32.
const FIRST_SPECIAL_STEP = 0xfffffff0;

export interface Place {
  rank: number;
  size: number;
  launcher: "slurm" | "mpi" | "kubernetes" | "flags";
  /** The launcher's name for this launch, if it has one. It tells apart runs that meet in the same folder. */
  job?: string;
  /** The machine's name, where that is not this process's host name, as in a pod. */
  node?: string;
}

type Launch = Omit<Place, "size"> & { size?: number };

/** The variables of Open MPI, and those of the MPIs that use PMI, such as MPICH. */
const mpiVariables = [
  { rank: "OMPI_COMM_WORLD_RANK", size: "OMPI_COMM_WORLD_SIZE", job: "PMIX_NAMESPACE" },
  { rank: "PMI_RANK", size: "PMI_SIZE", job: "PMI_JOBID" },
];

/** Gives undefined for a process that runs alone. What is `given` overrides the launcher. */
export function findPlace(
  given: { rank?: number; size?: number },
  env: NodeJS.ProcessEnv = process.env,
): Place | undefined {
  if (given.size === 1 && !given.rank) return undefined;
  const launch: Launch | undefined =
    given.rank !== undefined && given.size !== undefined
      ? { rank: given.rank, launcher: "flags" }
      : (fromMpi(env) ?? fromSlurm(env) ?? fromKubernetes(env));
  const rank = given.rank ?? launch?.rank;
  const size = given.size ?? launch?.size;
  if (rank === undefined && size === undefined) return undefined;
  if (size === undefined) {
    const why = launch ? "an indexed Job does not tell its pods how many they are" : "a rank needs it";
    throw invalidPlace("worldSize", `must be given, since ${why}; 1 runs alone`);
  }
  if (!(size >= 1 && size <= MAX_RANKS)) {
    throw invalidPlace("worldSize", `must be from 1 to ${MAX_RANKS}, got ${size}`);
  }
  if (!launch || rank === undefined) {
    const why = "this process was not started by srun, mpirun or an indexed Job";
    throw invalidPlace("rank", `must be given, since ${why}`);
  }
  if (!(rank >= 0 && rank < size)) throw invalidPlace("rank", `must be from 0 to ${size - 1}, got ${rank}`);
  return size === 1 ? undefined : { ...launch, rank, size };
}

function invalidPlace(option: "rank" | "worldSize", problem: string): RankError {
  return new RankError("invalid-place", `${option} ${problem}`, { option, problem });
}

/** MPI is asked first, because under mpirun, Slurm's variables describe the allocation or mpirun's own daemons. */
function fromMpi(env: NodeJS.ProcessEnv): Launch | undefined {
  const names = mpiVariables.find(({ rank, size }) => env[rank] && env[size]);
  if (!names) return undefined;
  return {
    launcher: "mpi",
    rank: numberIn(env, names.rank),
    size: numberIn(env, names.size),
    job: env[names.job],
  };
}

/**
 * A batch script and salloc's shell also have SLURM_NTASKS, and even SLURM_PROCID, though `srun` did not
 * start them as tasks.
 */
function fromSlurm(env: NodeJS.ProcessEnv): Launch | undefined {
  const { SLURM_JOB_ID, SLURM_STEP_ID, SLURM_STEP_NUM_TASKS, SLURM_PROCID, SLURM_PTY_PORT } = env;
  const step = Number(SLURM_STEP_ID || Number.NaN);
  if (!(step >= 0 && step < FIRST_SPECIAL_STEP) || !SLURM_STEP_NUM_TASKS || !SLURM_PROCID) return undefined;
  // `srun --pty bash` gives only its first task a terminal to type in.
  if (SLURM_PTY_PORT && SLURM_PROCID === "0") return undefined;
  return {
    launcher: "slurm",
    rank: numberIn(env, "SLURM_PROCID"),
    size: numberIn(env, "SLURM_STEP_NUM_TASKS"),
    job: `${SLURM_JOB_ID}.${step}`,
  };
}

function fromKubernetes(env: NodeJS.ProcessEnv): Launch | undefined {
  if (!env.JOB_COMPLETION_INDEX) return undefined;
  return { launcher: "kubernetes", rank: numberIn(env, "JOB_COMPLETION_INDEX"), node: env.NODE_NAME };
}

function numberIn(env: NodeJS.ProcessEnv, name: string): number {
  if (/^\d{1,9}$/.test(env[name] ?? "")) return Number(env[name]);
  throw new RankError("invalid-place", `${name} is ${JSON.stringify(env[name])}, not a whole number`);
}

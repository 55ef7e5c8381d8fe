// What `llmkit size` adds to its result.
import type * as Zod from "zod";
import type { ResultDocument } from "../document.js";
import type { ReplicaLayout } from "./estimate.js";
import type { ReplicaPool } from "./sizing.js";

export interface DeploymentsResult extends ResultDocument {
  deployments: Deployments;
}

export interface Deployments {
  model: string;
  /** The load and its targets, in words. */
  load: string;
  percentile: number;
  /** The best first. It is empty where no deployment meets the targets. */
  plans: DeploymentPlan[];
  /** Each GPU that cannot serve the load at all, and what it lacks or what it can do at best. */
  rejected: { gpu: string; reason: string }[];
  /** For the first plan. */
  commands?: { launch: { role: string; command: string }[]; confirm: string; confirmReplica?: string };
}

export interface DeploymentPlan {
  /** Such as `h200, 3 × TP 4`. The case with this name has the plan's figures as metrics. */
  name: string;
  gpu: string;
  gpus: number;
  /** The count at the two ends of the estimate's 80% interval. No count meets the targets where `high` is absent. */
  gpuRange: { low: number; high?: number };
  /** One co-located pool, or a prefill and a decode pool. */
  pools: PlannedPool[];
  /** In the unit of the prices. Absent without them. */
  cost?: PlanCost;
  /** Why the range is wider than usual. */
  doubts: string[];
  /** This plan, and the same with more replicas. */
  curve: { gpus: number; costPerMillionTokens?: number; ttftMs: number; itlMs: number }[];
}

export interface PlanCost {
  perHour: number;
  /** Input and output tokens together. */
  perMillionTokens: number;
  perMillionOutputTokens: number;
}

export interface PlannedPool extends ReplicaPool {
  role: "colocated" | "prefill" | "decode";
  layout: ReplicaLayout;
  /** For a prefill pool: the time to send a mean request's KV cache, which is part of its TTFT. */
  transferMs?: number;
}

export function deploymentsReader(z: typeof Zod) {
  const plan = z.object({
    name: z.string(),
    gpu: z.string(),
    gpus: z.number(),
    gpuRange: z.object({ low: z.number(), high: z.number().optional() }),
    pools: z.array(
      z.object({
        role: z.string(),
        replicas: z.number(),
        ttftMs: z.number().optional(),
        itlMs: z.number().optional(),
        maxRequestRate: z.number().optional(),
        limit: z.string().optional(),
        layout: z.object({ description: z.string() }),
      }),
    ),
    cost: z.object({ perHour: z.number(), perMillionTokens: z.number() }).optional(),
    doubts: z.array(z.string()).optional(),
    curve: z.array(
      z.object({
        gpus: z.number(),
        costPerMillionTokens: z.number().optional(),
        ttftMs: z.number(),
        itlMs: z.number(),
      }),
    ),
  });
  return z.object({
    model: z.string(),
    load: z.string(),
    percentile: z.number(),
    plans: z.array(plan),
    rejected: z.array(z.object({ gpu: z.string(), reason: z.string() })),
    commands: z
      .object({
        launch: z.array(z.object({ role: z.string().optional(), command: z.string() })),
        confirm: z.string(),
        confirmReplica: z.string().optional(),
      })
      .optional(),
  });
}

// What is open. It reads only the sparse index, so its time does not depend on how much has finished.
import type { ErrorSummary } from '../contract/errors.js';
import { lists } from '../contract/keys.js';
import { Causes, errorText, Groups } from './causes.js';
import { type CleanupStatus, cleanupStatus } from './cleanup-status.js';
import { commandLine } from './command-line.js';
import { type Deployment, partsOf } from './deployment.js';
import { type Filter, type Standing, workflowsOf } from './filter.js';
import { type Sum, Totals } from './money.js';
import { type OpenItem, openOperationItems, openWorkflowItems } from './open-items.js';
import { type QueueDepth, queueDepths } from './queues.js';

type Shared = Pick<OpenItem, 'workflow' | 'standing' | 'state' | 'step'> & { error?: ErrorSummary };

export interface StatusGroup extends Shared {
  count: number;
  /** A few, as examples. */
  keys: string[];
  oldestAt: number;
  newestAt: number;
  sums: Sum[];
  /** Selects this group in a list, a redrive or a hold. */
  filter: Filter;
}

export interface Suggestion {
  why: string;
  command: string;
}

export interface Status extends Record<Standing, number> {
  env: string;
  region: string;
  account: string;
  at: number;
  workflows: { name: string; type: string; steps: string[] }[];
  groups: StatusGroup[];
  /** Failed or unknown operations outside a workflow. The three counts leave them out. */
  operations: StatusGroup[];
  /** When the workflows that are stopped now did stop. Minutes without any are left out. */
  failuresByMinute: { at: number; count: number }[];
  queues: QueueDepth[];
  holds: number;
  cleanup: CleanupStatus;
  /** What to run, the most pressing first. */
  next: Suggestion[];
}

export async function status(deployment: Deployment, filter: Filter = {}): Promise<Status> {
  const { env, region, account } = deployment;
  const workflows = workflowsOf(deployment, filter.workflow).map(({ name, type, steps }) => ({ name, type, steps }));
  const [{ groups, failuresByMinute }, operations, queues, holds, cleanup] = await Promise.all([
    summarizeItems(openWorkflowItems(deployment, filter), filter),
    summarizeItems(openOperationItems(deployment, filter), filter).then((summary) => summary.groups),
    queueDepths(deployment),
    countHolds(deployment),
    cleanupStatus(deployment),
  ]);
  const counts = { running: 0, failed: 0, unknown: 0 };
  for (const { standing, count } of groups) counts[standing] += count;
  const found = { ...counts, env, region, account, at: Date.now(), workflows, groups, operations, failuresByMinute };
  const all = { ...found, queues, holds, cleanup };
  return { ...all, next: suggest(deployment, all, filter) };
}

async function countHolds({ store }: Deployment): Promise<number> {
  let count = 0;
  for await (const _ of store.table.list(lists.holds)) count++;
  return count;
}

async function summarizeItems(
  items: AsyncIterable<OpenItem>,
  filter: Filter,
): Promise<Pick<Status, 'groups' | 'failuresByMinute'>> {
  const causes = new Causes();
  const tallies = new Groups<Shared, { oldestAt: number; newestAt: number; totals: Totals }>(() => ({
    oldestAt: Infinity,
    newestAt: 0,
    totals: new Totals(),
  }));
  const byMinute = new Map<number, number>();
  for await (const { key, workflow, standing, state, step, error, at, currency, amountMinor = 0 } of items) {
    const tally = tallies.add({ workflow, standing, state, step, error: causes.of(error, key) }, key);
    tally.oldestAt = Math.min(tally.oldestAt, at);
    tally.newestAt = Math.max(tally.newestAt, at);
    if (currency) tally.totals.add({ currency, amountMinor });
    const minute = at - (at % 60_000);
    if (standing !== 'running') byMinute.set(minute, (byMinute.get(minute) ?? 0) + 1);
  }
  const all = tallies.largestFirst();
  const groups = all.map(({ totals, ...group }): StatusGroup => {
    const { workflow, standing, step, error } = group;
    const namesakes = all.filter((other) => other.step === step && other.error?.name === error?.name);
    const says = error && (namesakes.length > 1 ? errorText(error) : (filter.error ?? error.name));
    return { ...group, sums: totals.sums(), filter: { ...filter, workflow, state: standing, step, error: says } };
  });
  return { groups, failuresByMinute: [...byMinute].sort(([a], [b]) => a - b).map(([at, count]) => ({ at, count })) };
}

function suggest(deployment: Deployment, now: Omit<Status, 'next'>, filter: Filter): Suggestion[] {
  const next: Suggestion[] = [];
  const add = (why: string, command: string, operands: string[] = [], options: object = {}): void => {
    next.push({ why, command: commandLine(deployment, command, operands, options) });
  };
  const reconciles = (step?: string): boolean =>
    partsOf(deployment, 'function').some(({ operation, onUnknown }) => operation === step && onUnknown === 'reconcile');
  const needsPerson = ({ standing, step, error }: StatusGroup): boolean =>
    error?.name === 'OutputInvalid' || (standing === 'unknown' && !reconciles(step));

  const stopped = now.groups.filter(({ standing, state }) => standing !== 'running' && state !== 'forgetting');
  if (!stopped.every(needsPerson)) {
    add('Once the cause is fixed, preview the recovery', 'redrive', [], { ...filter, dryRun: true });
  }
  const doubt = stopped.find(needsPerson) ?? now.operations.find(({ state }) => /^(unknown|invalid)$/.test(state));
  if (doubt) add('See an outcome that needs settling', 'show', doubt.keys.slice(0, 1));
  const halfForgotten = now.groups.find(({ state }) => state === 'forgetting');
  if (halfForgotten) add('Finish a forget that was interrupted', 'forget', halfForgotten.keys.slice(0, 1));
  if (now.queues.some(({ deadLetters }) => deadLetters > 0)) add('See why messages were set aside', 'dlq list');
  if (now.cleanup.paused && next.length === 0) add('Once the incident is over, let records expire', 'cleanup resume');
  return next;
}

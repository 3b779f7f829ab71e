import type { ErrorSummary } from '../contract/errors.js';
import { isOpen, type WorkflowRecord } from '../contract/records.js';
import { checkReason } from './audit.js';
import { Causes, Groups } from './causes.js';
import { commandLine } from './command-line.js';
import type { Deployment } from './deployment.js';
import { WrongUsage } from './errors.js';
import {
  checkStep,
  type Filter,
  type Listed,
  openWorkflows,
  standingOf,
  withFixedTimes,
  workflowMatcher,
} from './filter.js';
import { type Forecast, forecast, moneyMoves, type StepForecast } from './forecast.js';
import { type KeyRecords, lookUpKey, operationIn, readKey, workflowsIn } from './key-records.js';
import { amountOf, type Sum, Totals } from './money.js';
import { checkNames } from './open-items.js';
import { type Controls, mapAhead } from './streams.js';

export interface RedriveRequest {
  /** Default: every stopped workflow that the filter matches. */
  keys?: string[];
  filter?: Filter;
  /** Tries this many first, from as many groups as it can, and goes on only if none fails. */
  canary?: number;
  /** Restarts no more than this many. */
  limit?: number;
  /** Starts a second. */
  rate?: number;
  /** Stops once this many more have failed than have finished. Default 10. */
  maxFailures?: number;
  /** Returns only when each has ended. */
  wait?: boolean;
  reason?: string;
}

interface Shared {
  workflow: string;
  step?: string;
  error?: ErrorSummary;
  steps: StepForecast[];
  /** Why none of the group is restarted. */
  blocked?: string;
}

interface Money<T> {
  /** The step that moves money will run. */
  moves: T;
  /** It will run only where an earlier attempt turns out to have had no effect. */
  mayMove: T;
}

export interface RedriveGroup extends Shared, Money<Sum[]> {
  count: number;
  /** A few, as examples. */
  keys: string[];
  /** All the group's money, moving or not. */
  sums: Sum[];
}

export interface RedrivePlan extends Money<Sum[]> {
  request: RedriveRequest;
  command: string;
  /** The request's filter, with its ages as times. */
  filter: Filter;
  /** Stopped workflows that can be restarted. */
  restartable: number;
  blocked: number;
  /** Matching workflows that go on by themselves. */
  running: number;
  groups: RedriveGroup[];
  /** The named keys in their stored form, and those of them that have no workflow. */
  keys?: string[];
  missing: string[];
  /** The latest failure that the plan saw, by the functions' clock. What fails after it is not part of the plan. */
  latestFailure: number;
}

export interface Candidate extends Listed, Forecast {
  running: boolean;
  blocked?: string;
}

// Step Functions refills 150 starts a second in most Regions, and the intake needs its share.
const DEFAULT_RATE = 50;

export const rateOf = ({ store }: Deployment, { rate }: RedriveRequest): number =>
  rate ?? Math.max(DEFAULT_RATE, store.tunables.startsPerSecond);

export const stoppedAt = (record: WorkflowRecord): number => record.failedAt ?? record.updatedAt;

function candidatesIn(deployment: Deployment, records: KeyRecords, workflow?: string): Candidate[] {
  return workflowsIn(deployment, records, workflow)
    .filter(({ record }) => isOpen(record))
    .map((listed) => {
      const { steps, blockers } = forecast(deployment, records, listed);
      const names = [...new Set(blockers.map(operationIn))].join(' and ');
      const unfinishedForget = listed.record.state === 'forgetting' && 'Its forget was interrupted. Run that again.';
      const blocked = unfinishedForget || (names ? `The outcome of ${names} needs onceflow resolve.` : undefined);
      return { ...listed, steps, blockers, blocked, running: standingOf(deployment, listed.record) === 'running' };
    });
}

/** The open workflows that match, each read again consistently with its steps. */
export async function* candidates(
  deployment: Deployment,
  filter: Filter,
  keys?: readonly string[],
): AsyncGenerator<Candidate> {
  const matches = workflowMatcher(deployment, filter);
  const read = async (key: string, workflow?: string): Promise<Candidate[]> =>
    candidatesIn(deployment, await readKey(deployment, key), workflow).filter(({ record }) => matches(record));
  const found = keys
    ? mapAhead(keys, (key) => read(key, filter.workflow))
    : mapAhead(openWorkflows(deployment, filter), ({ record }) => read(record.key, record.workflow));
  for await (const some of found) yield* some;
}

function checkNumbers({ canary, limit, rate, maxFailures }: RedriveRequest): void {
  for (const [flag, value] of Object.entries({ canary, limit, 'max-failures': maxFailures })) {
    if (value === undefined || (Number.isSafeInteger(value) && value > 0)) continue;
    throw new WrongUsage(`--${flag} must be a whole number above 0.`);
  }
  if (rate !== undefined && !(rate > 0 && Number.isFinite(rate))) throw new WrongUsage('--rate must be above 0.');
}

export async function planRedrive(
  deployment: Deployment,
  request: RedriveRequest = {},
  { signal, onProgress }: Controls<{ read: number }> = {},
): Promise<RedrivePlan> {
  const { keys: typed = [], filter: asked = {}, ...options } = request;
  const filter = withFixedTimes(asked);
  checkNumbers(request);
  checkStep(deployment, filter.step, filter.workflow);
  checkReason(request.reason);
  const [named, missing] = [new Set<string>(), [] as string[]];
  for await (const [key, found] of mapAhead(typed, async (key) => [key, await lookUpKey(deployment, key)] as const)) {
    if (found?.workflows.some(({ state }) => state !== 'forgotten')) named.add(found.key);
    else missing.push(key);
  }
  const keys = typed.length > 0 ? [...named] : undefined;

  const causes = new Causes();
  const newMoney = (): Money<Totals> => ({ moves: new Totals(), mayMove: new Totals() });
  const groups = new Groups<Shared, Money<Totals> & { all: Totals }>(() => ({ ...newMoney(), all: new Totals() }));
  const total = newMoney();
  const counts = { restartable: 0, blocked: 0, running: 0, latestFailure: 0 };
  for await (const candidate of candidates(deployment, filter, keys)) {
    signal?.throwIfAborted();
    const { part, record, steps, blocked, running } = candidate;
    counts[running ? 'running' : blocked ? 'blocked' : 'restartable']++;
    onProgress?.({ read: counts.restartable + counts.blocked + counts.running });
    if (running) continue;
    counts.latestFailure = Math.max(counts.latestFailure, stoppedAt(record));
    const { workflow, step, key } = record;
    const tally = groups.add({ workflow, step, error: causes.of(record.error, key), steps, blocked }, key);
    const amount = amountOf(part, record);
    tally.all.add(amount);
    const moves = blocked ? 'no' : moneyMoves(candidate, steps);
    if (moves !== 'no') for (const money of [tally, total]) money[moves === 'yes' ? 'moves' : 'mayMove'].add(amount);
  }
  if (counts.restartable + counts.blocked + counts.running === 0) await checkNames(deployment, filter);
  const sumsOf = ({ moves, mayMove }: Money<Totals>): Money<Sum[]> => ({
    moves: moves.sums(),
    mayMove: mayMove.sums(),
  });
  return {
    request,
    command: commandLine(deployment, 'redrive', typed, { ...asked, ...options }),
    filter,
    ...counts,
    ...sumsOf(total),
    groups: groups.largestFirst().map(({ all, ...group }) => ({ ...group, ...sumsOf(group), sums: all.sums() })),
    keys,
    missing,
  };
}

// A hold takes the expiry off every record of a key, at once and until it is released.
import type { WorkflowPart } from '../contract/deployment.js';
import { listOf, lists, partitionOf, sortKeys } from '../contract/keys.js';
import { FORMAT, type HoldRecord } from '../contract/records.js';
import { uploadKeys } from '../intake/uploads.js';
import { pin, unpin } from '../runtime/retention.js';
import { ABSENT } from '../runtime/table.js';
import { afterGrace } from '../runtime/workflow-records.js';
import { type AuditEntry, checkReason } from './audit.js';
import { recordChange, recordResult } from './audit-writer.js';
import { commandLine } from './command-line.js';
import type { Deployment } from './deployment.js';
import { WrongUsage } from './errors.js';
import { findFiles, type Upload } from './files.js';
import { type Filter, filterIn, withFixedTimes, workflowMatcher, workflowsOf } from './filter.js';
import { findKey, readKey } from './key-records.js';
import { checkNames, type OpenItem, openOperationItems, openWorkflowItems } from './open-items.js';
import { type Controls, mapAhead, type Page, type PageRequest, pageOf } from './streams.js';

/** Exactly one of `keys`, `filter` and `all`. */
export interface HoldRequest {
  keys?: string[];
  /** A hold takes what is open and matches; `file` alone takes all of that upload's keys, finished ones too. */
  filter?: Filter;
  /** Everything that is open, or every hold. */
  all?: boolean;
  reason?: string;
}

export interface HoldPlan {
  action: 'hold' | 'release';
  request: HoldRequest;
  command: string;
  /** The request's filter, with its ages as times. */
  filter: Filter;
  count: number;
  /** A few, as examples. */
  examples: string[];
  /** The named keys in their stored form. */
  keys?: string[];
}

export interface HoldResult {
  done: number;
  interrupted: boolean;
}

export type Hold = Pick<HoldRecord, 'key' | 'reason' | 'by' | 'at'>;

/** The filter that placed a hold still releases it when the workflow, having finished, no longer matches. */
type PlacedHold = HoldRecord & { placedBy?: string };

const EXAMPLES = 5;

const filterText = ({ filter = {} }: HoldRequest): string | undefined =>
  Object.keys(filterIn(filter)).length > 0 ? JSON.stringify(filterIn(filter)) : undefined;

/** One key can be in several uploads or workflows, but only once in each. So the last of them need not be remembered. */
async function* keysToHold(deployment: Deployment, filter: Filter): AsyncGenerator<string> {
  const { file, ...rest } = filterIn(filter);
  async function* keysOfUpload({ id }: Upload): AsyncGenerator<{ key: string }> {
    for await (const keys of uploadKeys(deployment.store.table, id)) yield* keys.map((key) => ({ key }));
  }
  const ofWorkflow = ({ name }: WorkflowPart): AsyncIterable<OpenItem> =>
    openWorkflowItems(deployment, { ...filter, workflow: name });
  const wholeFiles = file && Object.keys(rest).length === 0;
  const sources = wholeFiles
    ? (await findFiles(deployment, file)).map(keysOfUpload)
    : [openOperationItems(deployment, filter), ...workflowsOf(deployment, filter.workflow).map(ofWorkflow)];
  const met = new Set<string>();
  for (const [index, source] of sources.entries()) {
    // The list of operations is the exception: it has a key once for each of its operations.
    const remember = index < sources.length - 1 || (index === 0 && !wholeFiles);
    for await (const { key } of source) {
      if (met.has(key)) continue;
      if (remember) met.add(key);
      yield key;
    }
  }
}

async function* keysToRelease(deployment: Deployment, { request, filter }: HoldPlan): AsyncGenerator<string> {
  const [matches, wanted] = [workflowMatcher(deployment, filter), filterText(request)];
  const select = async ({ key, placedBy }: PlacedHold): Promise<string[]> =>
    !wanted || placedBy === wanted || (await readKey(deployment, key)).workflows.some(matches) ? [key] : [];
  for await (const keys of mapAhead(deployment.store.table.list<PlacedHold>(lists.holds), select)) yield* keys;
}

function selected(deployment: Deployment, shown: HoldPlan): AsyncIterable<string> | Iterable<string> {
  const { action, filter, keys } = shown;
  if (keys) return new Set(keys);
  return action === 'hold' ? keysToHold(deployment, filter) : keysToRelease(deployment, shown);
}

async function plan(action: HoldPlan['action'], deployment: Deployment, request: HoldRequest): Promise<HoldPlan> {
  const { keys: typed = [], filter = {}, all, reason } = request;
  if ([typed.length > 0, filterText(request), all].filter(Boolean).length !== 1) {
    throw new WrongUsage(`Say what to ${action}: keys, or a filter such as --step, or --all.`);
  }
  checkReason(reason);
  const keys: string[] = [];
  for await (const { key, hold, items } of mapAhead(typed, (key) => findKey(deployment, key))) {
    // An interrupted release has deleted the hold, and not yet given each expiry back.
    if (action === 'hold' || hold || items.some(({ keepUntil }) => keepUntil !== undefined)) keys.push(key);
  }
  const command = commandLine(deployment, action, typed, { ...filter, all, reason });
  const made: HoldPlan = {
    action,
    request,
    command,
    filter: withFixedTimes(filter),
    count: 0,
    examples: [],
    ...(typed.length > 0 && { keys }),
  };
  for await (const key of selected(deployment, made)) if (made.count++ < EXAMPLES) made.examples.push(key);
  if (made.count === 0) await checkNames(deployment, filter);
  return made;
}

export const planHold = (deployment: Deployment, request: HoldRequest): Promise<HoldPlan> =>
  plan('hold', deployment, request);

export const planRelease = (deployment: Deployment, request: HoldRequest): Promise<HoldPlan> =>
  plan('release', deployment, request);

const holdItem = ({ env }: Deployment, key: string): { pk: string; sk: string } => ({
  pk: partitionOf(env, key),
  sk: sortKeys.hold,
});

/** The hold comes first, so that the sweep finishes the pinning if this is interrupted. An earlier hold stands. */
async function place(deployment: Deployment, key: string, { by, at }: AuditEntry, request: HoldRequest): Promise<void> {
  const { store, env } = deployment;
  const listing = { list: listOf(env, lists.holds, key), dueAt: afterGrace(store, Date.now()) };
  const terms = { key, by, at, reason: request.reason ?? '', placedBy: filterText(request) };
  await store.table.put<PlacedHold>({ ...holdItem(deployment, key), format: FORMAT, ...listing, ...terms }, ABSENT);
  await pin(store, key);
}

async function lift(deployment: Deployment, key: string): Promise<void> {
  const { store } = deployment;
  await store.table.delete(holdItem(deployment, key));
  await unpin(store, key);
  // A new hold may have come while the expiries were being given back.
  if (await store.table.get(holdItem(deployment, key))) await pin(store, key);
}

/** Applies a plan of `planHold` or of `planRelease`. */
export async function applyHold(
  deployment: Deployment,
  shown: HoldPlan,
  { signal, onProgress }: Controls<{ done: number }> = {},
): Promise<HoldResult> {
  const { action, request, command, count, keys } = shown;
  const result = { done: 0, interrupted: false };
  if (count === 0) return result;
  const summary = `${action === 'hold' ? 'Hold' : 'Release'} ${count === 1 ? shown.examples[0] : `${count} keys`}.`;
  const entry = await recordChange(deployment, { action, summary, command, keys, reason: request.reason });
  async function* untilInterrupted(): AsyncGenerator<string> {
    for await (const key of selected(deployment, shown)) {
      result.interrupted = signal?.aborted === true;
      if (result.interrupted) return;
      yield key;
    }
  }
  const change = (key: string): Promise<void> =>
    action === 'hold' ? place(deployment, key, entry, request) : lift(deployment, key);
  for await (const _ of mapAhead(untilInterrupted(), change)) {
    result.done++;
    onProgress?.(result);
  }
  await recordResult(deployment, entry, result);
  return result;
}

export async function listHolds(
  deployment: Deployment,
  page: PageRequest = {},
): Promise<Page<Hold> & { total: number }> {
  const found = await pageOf(deployment.store.table.list<HoldRecord>(lists.holds), ({ key }) => key, page);
  return { ...found, items: found.items.map(({ key, reason, by, at }) => ({ key, reason, by, at })) };
}

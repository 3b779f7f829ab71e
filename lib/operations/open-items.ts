// Open workflows, and failed or unknown operations outside a workflow, as one list.
import type { ErrorSummary } from '../contract/errors.js';
import { lists } from '../contract/keys.js';
import type { OperationRecord, Origin } from '../contract/records.js';
import type { Deployment } from './deployment.js';
import { findFiles } from './files.js';
import { checkOperation, type Filter, matcherOf, openWorkflows, type Standing, standingOf, stateOf } from './filter.js';
import { isAtWork } from './forecast.js';
import { keyIn, operationIn, slotIn } from './key-records.js';
import { type Amount, amountOf, formatAmount } from './money.js';
import { type Page, type PageRequest, pageOf } from './streams.js';

export interface OpenItem extends Partial<Amount> {
  key: string;
  /** Absent for an operation outside a workflow. */
  workflow?: string;
  /** For such an operation: its name, or `name#child`. */
  slot?: string;
  standing: Standing;
  state: string;
  /** Where it stopped, or the operation's name. */
  step?: string;
  error?: ErrorSummary;
  origin?: Origin;
  /** When it failed, or else began. */
  at: number;
}

export async function* openWorkflowItems(deployment: Deployment, filter: Filter = {}): AsyncGenerator<OpenItem> {
  for await (const { part, record } of openWorkflows(deployment, filter)) {
    const { key, workflow, origin, step, error } = record;
    const state = stateOf(deployment, record);
    yield {
      key,
      workflow,
      standing: standingOf(deployment, record),
      state,
      // A restarted workflow still holds its last failure, which is no longer where it stands.
      ...(state !== 'starting' && state !== 'running' && { step, error }),
      origin,
      at: record.failedAt ?? record.createdAt,
      ...amountOf(part, record),
    };
  }
}

export async function* openOperationItems(deployment: Deployment, filter: Filter = {}): AsyncGenerator<OpenItem> {
  const matches = matcherOf(deployment, filter);
  for await (const record of deployment.store.table.list<OperationRecord>(lists.operations)) {
    const failed = record.state === 'failed' || record.outcome === 'invalid';
    const standing = failed ? 'failed' : isAtWork(deployment, record) ? 'running' : 'unknown';
    const slot = slotIn(record);
    const item: OpenItem = {
      key: keyIn(record),
      slot,
      standing,
      state: record.outcome === 'invalid' ? 'invalid' : standing,
      step: operationIn(slot),
      error: record.error,
      at: record.updatedAt,
    };
    if (matches(item)) yield item;
  }
}

/** In no order, from the index. */
export async function* openItems(deployment: Deployment, filter: Filter = {}): AsyncGenerator<OpenItem> {
  yield* openWorkflowItems(deployment, filter);
  yield* openOperationItems(deployment, filter);
}

/** For a change whose filter has selected nothing: a mistyped name must not pass for "nothing to do". */
export async function checkNames(deployment: Deployment, { step, file }: Filter): Promise<void> {
  // What is open can outlast its upload's record, and an operation outside a workflow need not be declared.
  const unlessOpen = (filter: Filter) => async (error: unknown) => {
    if ((await openItems(deployment, filter).next()).done) throw error;
  };
  await Promise.resolve()
    .then(() => checkOperation(deployment, step))
    .catch(unlessOpen({ step }));
  if (file !== undefined) await findFiles(deployment, file).catch(unlessOpen({ file }));
}

export const amountText = ({ currency, amountMinor = 0 }: OpenItem): string | undefined =>
  currency && formatAmount({ currency, amountMinor });

/** One page, in the order of the keys. */
export async function listOpen(
  deployment: Deployment,
  filter: Filter = {},
  page: PageRequest = {},
): Promise<Page<OpenItem & { amount?: string }> & { total: number }> {
  const idOf = ({ key, workflow, slot }: OpenItem): string => `${key} ${workflow ?? `#${slot}`}`;
  const found = await pageOf(openItems(deployment, filter), idOf, page);
  return { ...found, items: found.items.map((item) => ({ ...item, amount: amountText(item) })) };
}

import { randomInt } from 'node:crypto';
import { setTimeout as sleep } from 'node:timers/promises';
import pLimit from 'p-limit';
import { hasName, Misconfigured, summarize } from '../contract/errors.js';
import { type KeyValue, SHARDS } from '../contract/keys.js';
import { defineOperation } from '../contract/operation.js';
import type { WorkflowRecord } from '../contract/records.js';
import type { Workflow } from '../contract/workflow.js';
import type { WorkContext } from '../runtime/attempt.js';
import { idempotent } from '../runtime/idempotent.js';
import { logger } from '../runtime/log.js';
import { select } from '../runtime/select.js';
import { defaultTable } from '../runtime/store.js';
import { type Change, changeOf, PAGE_SIZE, pendingEndings, takeOff } from './outbox.js';

export interface PublishOptions {
  /** Stops the publisher. It takes no more changes, and returns when those under way are recorded. */
  signal: AbortSignal;
  /** The mean pause between polls. Default 1,000. */
  pollMs?: number;
  /** The time that publishing one change may take, and for which a dead publisher's claims stay. Default 10. */
  timeoutSeconds?: number;
}

export interface PublishCounts {
  published: number;
  /** Changes that another publisher had, or had already published. */
  skipped: number;
  /** Tries that failed. Each is made again at a later poll. */
  failed: number;
}

/** `met`: another publisher had the change. */
type Handled = 'done' | 'met' | 'failed';

const PARALLEL_SHARDS = 4;
const CHANGES_AT_ONCE = { first: 10, most: 50 };
const MAX_PAUSE_MS = 30_000;

/**
 * Publishes each ending of a workflow until `signal` aborts. Any number of processes may run it at once.
 * A change is published again only after an attempt whose outcome is unknown, and then with the same `id`.
 */
export async function publishChanges<In>(
  workflow: Omit<Workflow<In, unknown>, 'step'>,
  publish: (change: Change<In>, context: WorkContext) => Promise<unknown>,
  { signal, pollMs = 1000, timeoutSeconds = 10 }: PublishOptions,
): Promise<PublishCounts> {
  if (!(pollMs > 0)) throw new Misconfigured(`pollMs must be a positive number, not ${pollMs}.`);
  const table = defaultTable();
  const operation = defineOperation<Change<In>, void>({
    name: 'publish-change',
    key: ({ input }) => select(workflow.key, input) as KeyValue,
    child: ({ version, id }) => [version, id],
    fingerprint: ({ id }) => id,
    onUnknown: 'retry',
    timeoutSeconds,
  });
  const publishOnce = idempotent(operation, async (change, context) => void (await publish(change, context)));
  const counts: PublishCounts = { published: 0, skipped: 0, failed: 0 };
  const limit = pLimit(CHANGES_AT_ONCE.first);
  /** For each shard, the changes that another publisher had at the last look. */
  const metBefore = new Map<number, Set<string>>();
  let lastError: unknown;

  function fail(error: unknown): Handled {
    // No later poll can do better, so the process should end where someone sees it.
    if (hasName(error, 'Misconfigured', 'ResourceNotFoundException')) throw error;
    counts.failed++;
    lastError = error;
    return 'failed';
  }

  // At a fixed pace, a slow store makes every claim time out, and their retries then keep it slow.
  function adapt(tookMs: number): void {
    const slow = tookMs > (timeoutSeconds * 1000) / 4;
    const { concurrency } = limit;
    limit.concurrency = slow ? Math.ceil(concurrency / 2) : Math.min(concurrency + 1, CHANGES_AT_ONCE.most);
  }

  async function handle(record: WorkflowRecord): Promise<Handled> {
    const began = Date.now();
    try {
      const { replayed } = await publishOnce.detailed(changeOf<In>(record), { likelyDuplicate: false });
      counts[replayed ? 'skipped' : 'published']++;
      await takeOff(table, record);
      return replayed ? 'met' : 'done';
    } catch (error) {
      if (!hasName(error, 'InProgress')) return fail(error);
      counts.skipped++;
      return 'met';
    } finally {
      adapt(Date.now() - began);
    }
  }

  async function drain(shard: number): Promise<void> {
    if (signal.aborted) return;
    const [known, met] = [metBefore.get(shard), new Set<string>()];
    metBefore.set(shard, met);
    let shared = false;
    const isOver = (): boolean => signal.aborted || shared;
    for await (const page of pendingEndings(table, workflow.name, shard)) {
      let failures = 0;
      await limit.map(page, async (record) => {
        if (isOver()) return;
        const handled = await handle(record);
        if (handled === 'failed') failures++;
        if (handled !== 'met') return;
        met.add(record.pk);
        // Following another copy through a shard doubles the claims. One that is still at the same change may be dead.
        shared ||= !known?.has(record.pk);
      });
      // A whole page of failures is an outage. Going on would only write a failure for each change that waits.
      if (isOver() || failures === PAGE_SIZE) return;
    }
  }

  for (let pauseMs = pollMs; !signal.aborted; ) {
    const before = { ...counts };
    // Each copy takes the shards in an order of its own, so that two share the work and seldom meet.
    const shards: number[] = [];
    for (let shard = 0; shard < SHARDS; shard++) shards.splice(randomInt(shard + 1), 0, shard);
    await pLimit(PARALLEL_SHARDS).map(shards, (shard) => drain(shard).catch(fail));

    const published = counts.published - before.published;
    const failed = counts.failed - before.failed;
    if (published > 0) logger().info('Published changes.', { workflow: workflow.name, published });
    if (failed > 0) logger().warn('Some changes wait for the next poll.', { failed, error: summarize(lastError) });
    pauseMs = failed > 0 && published === 0 ? Math.min(pauseMs * 2, Math.max(MAX_PAUSE_MS, pollMs)) : pollMs;
    if (published < PAGE_SIZE) await sleep(pauseMs * (0.5 + Math.random()), undefined, { signal }).catch(() => {});
  }
  return counts;
}

// Waits for workflows to end, by consistent reads of their records: the index lags, and Express lists no executions.
import { isClosed, type WorkflowRecord } from '../contract/records.js';
import { type WorkflowId, workflowItem } from '../runtime/workflow-records.js';
import type { Deployment } from './deployment.js';
import { standingOf } from './filter.js';
import { pause } from './streams.js';

export type Ending = 'completed' | 'declined' | 'failed' | 'unknown';
export type Endings = Record<Ending, number>;

export const noEndings = (): Endings => ({ completed: 0, declined: 0, failed: 0, unknown: 0 });

const MIN_POLL_GAP_MS = 100;
const MAX_POLL_GAP_MS = 1000;

export const idOf = ({ workflow, key }: WorkflowId): string => `${workflow}#${key}`;

export class Watch {
  readonly #deployment: Deployment;
  readonly #watched = new Map<string, WorkflowId>();
  readonly #onEnd: (ending: Ending, id: WorkflowId) => void;
  readonly #awaitsRecord: (id: WorkflowId) => boolean;
  #gapMs = MIN_POLL_GAP_MS;
  #endedAt = Date.now();

  /** `awaitsRecord` says if a workflow without a record is still to come. If not, as when it was forgotten, it is dropped. */
  constructor(
    deployment: Deployment,
    onEnd: (ending: Ending, id: WorkflowId) => void,
    awaitsRecord: (id: WorkflowId) => boolean = () => false,
  ) {
    this.#deployment = deployment;
    this.#onEnd = onEnd;
    this.#awaitsRecord = awaitsRecord;
  }

  get size(): number {
    return this.#watched.size;
  }

  /** For how long none has ended. */
  get quietMs(): number {
    return Date.now() - this.#endedAt;
  }

  has(id: WorkflowId): boolean {
    return this.#watched.has(idOf(id));
  }

  add({ workflow, key }: WorkflowId): void {
    this.#watched.set(idOf({ workflow, key }), { workflow, key });
  }

  /** Reads every watched record once, and reports those that have ended. */
  async poll(): Promise<void> {
    const { store } = this.#deployment;
    const began = Date.now();
    const ids = [...this.#watched.values()];
    const records = await store.table.getMany<WorkflowRecord>(ids.map((id) => workflowItem(store, id)));
    for (const [index, id] of ids.entries()) {
      const record = records[index];
      const gone = !record || record.state === 'forgotten';
      const ending = gone ? undefined : this.#endingOf(record);
      if (gone ? this.#awaitsRecord(id) : !ending) continue;
      this.#watched.delete(idOf(id));
      this.#endedAt = Date.now();
      if (ending) this.#onEnd(ending, id);
    }
    // Looking must stay a small share of the store's work.
    const gapMs = Math.max(MIN_POLL_GAP_MS, 2 * (Date.now() - began), this.quietMs / 10);
    this.#gapMs = Math.min(gapMs, MAX_POLL_GAP_MS);
  }

  /** Polls until `enough` holds, none is left, or `signal` aborts. */
  async until(enough: () => boolean, signal?: AbortSignal, betweenPolls?: () => Promise<void>): Promise<void> {
    const done = (): boolean => this.size === 0 || enough() || signal?.aborted === true;
    while (!done()) {
      await this.poll();
      if (!done()) await Promise.all([pause(this.#gapMs, signal), betweenPolls?.()]);
    }
  }

  #endingOf(record: WorkflowRecord): Ending | undefined {
    if (isClosed(record)) return record.state as Ending;
    const standing = standingOf(this.#deployment, record);
    return standing === 'running' ? undefined : standing;
  }
}

/** How one workflow ends. Nothing if `signal` aborts first. */
export async function awaitEnding(
  deployment: Deployment,
  id: WorkflowId,
  signal?: AbortSignal,
): Promise<Ending | undefined> {
  let result: Ending | undefined;
  const watch = new Watch(deployment, (ending) => {
    result = ending;
  });
  watch.add(id);
  await watch.until(() => false, signal);
  return result;
}

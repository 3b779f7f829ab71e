// Every run that the records know of, the replaced and the forgotten ones too: one side of `verify`.
import { downstreamKeyOf, partitionOf } from '../contract/keys.js';
import type { Item, OperationRecord } from '../contract/records.js';
import { isWorkflowRecord } from '../runtime/retention.js';
import { fromAttributes } from '../runtime/table.js';
import { loadText } from '../runtime/values.js';
import type { Deployment } from './deployment.js';
import { workflowsOf } from './filter.js';
import { type Certainty, hadEffect } from './forecast.js';
import { asItWas, isOperationRecord, keyIn, operationIn, slotIn } from './key-records.js';
import { type Amount, amountOf } from './money.js';
import { scanPages } from './scan.js';
import type { Controls } from './streams.js';

export interface RecordedRun {
  key: string;
  step: string;
  run: number;
  /** What the downstream system was told to know it by. */
  reference: string;
  /** Whether its record says that it had its effect. */
  effect: Certainty;
  /** Replaced by a later run, or forgotten. */
  earlier: boolean;
  /** Made by a rerun or a forget, so another run came before it. */
  follows: boolean;
  startedAt: number;
  updatedAt: number;
  /** Its output as JSON, unless that is too large to keep. */
  output?: string;
  amount?: Amount;
  /** Its operation has `repeatAfterSeconds`, so it has taken the place of any earlier repeat, and left no copy. */
  repeats: boolean;
  /** Its operation's own, if it declares one. */
  retentionDays?: number;
}

const MAX_OUTPUT_LENGTH = 10_000;
const SAME_MOMENT_MS = 100;

/** A generation is the time at which it was made. A forget makes one ahead of the next claim; a repeat, with its claim. */
const isRepeat = ({ workflow, generation, startedAt }: OperationRecord): boolean =>
  !workflow && generation > 0 && Math.abs(startedAt - generation) < SAME_MOMENT_MS;

async function runsIn(deployment: Deployment, steps: ReadonlySet<string>, items: Item[]): Promise<RecordedRun[]> {
  const copies = items.map((stored) => ({ item: asItWas(stored) ?? stored, stored }));
  // A step's fingerprint is that of its workflow's input, which ties a forgotten run to the amount that it had.
  const amounts = new Map<string, Amount | undefined>();
  for (const record of copies.map(({ item }) => item).filter(isWorkflowRecord)) {
    const part = workflowsOf(deployment).find(({ name }) => name === record.workflow);
    if (part) amounts.set(record.fingerprint, amountOf(part, record));
  }
  const runs = new Map<string, RecordedRun>();
  for (const { item: record, stored } of copies) {
    if (!isOperationRecord(record)) continue;
    const { fingerprint, run, startedAt, updatedAt, value, outcome, retentionDays } = record;
    const [step, earlier] = [operationIn(slotIn(record)), record !== stored];
    if (!fingerprint || !steps.has(step)) continue;
    const reference = downstreamKeyOf(record, record, fingerprint);
    if (earlier && runs.has(reference)) continue;
    const text = outcome === 'output' && !value?.blob ? await loadText(value) : undefined;
    runs.set(reference, {
      ...{ key: keyIn(record), step, run, reference, earlier, startedAt, updatedAt, retentionDays },
      effect: hadEffect(record),
      output: text && text.length <= MAX_OUTPUT_LENGTH ? text : undefined,
      amount: amounts.get(fingerprint),
      follows: run > 0 || record.generation > 0,
      repeats: isRepeat(record),
    });
  }
  return [...runs.values()];
}

/** The runs of one key at a time: a scan gives the items of a partition key one after another. */
export async function* recordedRuns(
  deployment: Deployment,
  steps: ReadonlySet<string>,
  { signal, onProgress }: Controls<{ scanned: number }> = {},
): AsyncGenerator<RecordedRun[]> {
  const ours = {
    ConsistentRead: true,
    FilterExpression: 'begins_with(pk, :env)',
    ExpressionAttributeValues: { ':env': { S: partitionOf(deployment.env, '') } },
  };
  let ofKey: Item[] = [];
  let scanned = 0;
  for await (const { Items = [], ScannedCount = 0 } of scanPages(deployment, ours, signal)) {
    for (const attributes of Items) {
      const item = fromAttributes(attributes);
      if (item.pk !== ofKey[0]?.pk) {
        yield await runsIn(deployment, steps, ofKey);
        ofKey = [];
      }
      ofKey.push(item);
    }
    scanned += ScannedCount;
    onProgress?.({ scanned });
  }
  yield await runsIn(deployment, steps, ofKey);
}

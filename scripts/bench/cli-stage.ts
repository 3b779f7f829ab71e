// A local app for the command line's benchmark. Copying one real payment's records is far quicker than running each.
import { mkdtemp, rm, writeFile } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { BatchWriteItemCommand } from '@aws-sdk/client-dynamodb';
import { SQS } from '@aws-sdk/client-sqs';
import { marshall } from '@aws-sdk/util-dynamodb';
import pLimit from 'p-limit';
import { type ListName, listOf, lists, partitionOf, sortKeys, systemPartition } from '../../lib/contract/keys.js';
import { FORMAT, type Item, type OperationRecord } from '../../lib/contract/records.js';
import { startApp, type TestApp } from '../../lib/testing/index.js';
import { drive, makePayments, type PaymentsDriver, toCsv } from '../support/payments.js';

export const range = (from: number, to: number): number[] => Array.from({ length: to - from }, (_, n) => from + n);

const chunks = <T>(all: T[], size: number): T[][] =>
  range(0, Math.ceil(all.length / size)).map((index) => all.slice(index * size, (index + 1) * size));

export class Stage {
  readonly driver: PaymentsDriver;

  private constructor(
    readonly app: TestApp,
    readonly folder: string,
  ) {
    this.driver = drive(app);
  }

  /** It has one finished payment, `paid-1`, and one whose charge has failed, `open-1`. */
  static async with(use: (stage: Stage) => Promise<void>): Promise<void> {
    const settings = { maxRetries: 0, maxTimeoutSeconds: 30, startGraceSeconds: 600, cacheSeconds: 0 };
    const app = await startApp({ settings, scheduleSeconds: 0, ttlSweepSeconds: 0, ttlSwitchSeconds: 0 });
    const stage = new Stage(app, await mkdtemp(join(tmpdir(), 'onceflow-bench-')));
    try {
      await stage.driver.fault('charge', 'down', { prefix: 'open' });
      await Promise.all(['paid', 'open'].map((prefix) => stage.pay(1, prefix)));
      await use(stage);
    } finally {
      await Promise.all([app.stop(), rm(stage.folder, { recursive: true })]);
    }
  }

  write(name: string, content: string): Promise<void> {
    return writeFile(join(this.folder, name), content);
  }

  /** Runs payments until they are at rest, and leaves their file as `<prefix>.csv`. */
  async pay(count: number, prefix: string): Promise<void> {
    const payments = makePayments(count, prefix);
    await Promise.all([this.write(`${prefix}.csv`, toCsv(payments)), this.driver.upload(payments, `${prefix}.csv`)]);
    await this.driver.settled(payments);
  }

  /** Copies `<model>-1` to `<model>-copy-<n>`. */
  async copy(model: 'paid' | 'open', numbers: number[]): Promise<void> {
    const { table } = this.driver;
    const list: ListName = model === 'paid' ? lists.finished('payments') : lists.open('payments');
    const items = await table.partition(partitionOf(table.env, `${model}-1`));
    const copies = numbers.flatMap((n) => {
      const key = `${model}-copy-${n}`;
      // dynalite tells index entries with one sort key apart by a short hash, and drops one when two collide.
      const listed = (item: Item): object => ({
        key,
        list: listOf(table.env, list, key),
        dueAt: (item.dueAt ?? 0) + n,
      });
      return items.map((item) => ({ ...item, pk: partitionOf(table.env, key), ...(item.list && listed(item)) }));
    });
    await this.#put(copies);
  }

  addChanges(numbers: number[]): Promise<void> {
    const pk = systemPartition(this.driver.table.env, 'audit');
    const change = {
      action: 'hold',
      summary: 'Hold paid-1.',
      command: 'onceflow hold paid-1',
      by: 'bench',
      result: {},
    };
    return this.#put(
      numbers.map((at) => {
        const id = new Date(at).toISOString();
        return { pk, sk: id, format: FORMAT, entry: { ...change, id, at, finishedAt: at } };
      }),
    );
  }

  async addDeadLetters(numbers: number[], body = 'no row'): Promise<void> {
    const QueueUrl = this.driver.part('queue', 'payments-files').deadLetterUrl;
    const sqs = new SQS(this.app.clientConfig);
    for (const some of chunks(numbers, 10)) {
      const Entries = some.map((n) => ({ Id: String(n), MessageBody: body }));
      await sqs.sendMessageBatch({ QueueUrl, Entries }, { abortSignal: AbortSignal.timeout(60_000) });
    }
  }

  /** Makes the outcome of `open-1`'s charge unknown, since long ago. */
  async addDoubt(): Promise<void> {
    const { table } = this.driver;
    const charge = { pk: partitionOf(table.env, 'open-1'), sk: sortKeys.operation('charge') };
    await table.update<OperationRecord>(charge, { state: 'unknown', unknownSince: 1, settledBy: undefined });
  }

  async #put(items: Item[]): Promise<void> {
    const { table } = this.driver;
    await pLimit(4).map(chunks(items, 25), async (some) => {
      const puts = some.map((item) => ({ PutRequest: { Item: marshall(item) } }));
      const command = new BatchWriteItemCommand({ RequestItems: { [table.name]: puts } });
      const { UnprocessedItems = {} } = await table.client.send(command, { abortSignal: AbortSignal.timeout(60_000) });
      if (Object.keys(UnprocessedItems).length > 0) throw new Error('The table left copies unwritten.');
    });
  }
}

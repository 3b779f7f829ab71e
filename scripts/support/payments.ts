// Drives the reference application on a local runtime, for scripts and tests alike.
import { randomUUID } from 'node:crypto';
import { PutObjectCommand, S3Client } from '@aws-sdk/client-s3';
import { SQS } from '@aws-sdk/client-sqs';
import { stringify } from 'csv-stringify/sync';
import type { Part } from '../../lib/contract/deployment.js';
import { encodeKey, partitionOf, sortKeys } from '../../lib/contract/keys.js';
import { isActive, type WorkflowRecord } from '../../lib/contract/records.js';
import { ENV } from '../../lib/contract/settings.js';
import type { Payment } from '../../lib/payments/payment.js';
import { Table } from '../../lib/runtime/table.js';
import { type SandboxClient, sandboxClient } from '../../lib/sandbox/client.js';
import { eventually, type TestApp } from '../../lib/testing/index.js';

export function makePayments(count: number, prefix = `pay-${randomUUID().slice(0, 8)}`): Payment[] {
  // Of one length, so that no id is part of another.
  return Array.from({ length: count }, (_, index) => ({
    paymentId: `${prefix}-${String(index + 1).padStart(String(count).length, '0')}`,
    customerId: `customer-${index % 50}`,
    amountMinor: 1000 + index,
    currency: 'EUR',
  }));
}

/** For currencies with two decimals. */
export function toCsv(payments: readonly Payment[]): string {
  const rows = payments.map(({ amountMinor, ...rest }) => ({ ...rest, amount: (amountMinor / 100).toFixed(2) }));
  return stringify(rows, { header: true, columns: ['paymentId', 'customerId', 'amount', 'currency', 'description'] });
}

/** Payments, or their ids. */
export type Keys = readonly (string | Pick<Payment, 'paymentId'>)[];

export interface PaymentsDriver extends SandboxClient {
  table: Table;
  /** The first part of a kind, or the one with this name. */
  part<Kind extends Part['kind']>(kind: Kind, name?: string): Extract<Part, { kind: Kind }>;
  /** Puts a file in the intake's bucket, under the key `name`. */
  upload(content: readonly Payment[] | string | Uint8Array, name?: string): Promise<void>;
  records(keys: Keys): Promise<(WorkflowRecord | undefined)[]>;
  /** Waits until each workflow has ended, or has stopped with no retry coming. */
  settled(keys: Keys, timeoutMs?: number): Promise<WorkflowRecord[]>;
  /** Waits until no message is queued or being handled. */
  drained(timeoutMs?: number): Promise<void>;
  /** The bodies of up to ten messages of each dead-letter queue. They stay there. */
  deadLetters(): Promise<string[]>;
}

const idOf = (key: Keys[number]): string => (typeof key === 'string' ? key : key.paymentId);

export function drive({ env, parts, clientConfig }: Pick<TestApp, 'env' | 'parts' | 'clientConfig'>): PaymentsDriver {
  const part: PaymentsDriver['part'] = (kind, name) => {
    const found = parts.find((each) => each.kind === kind && (!name || ('name' in each && each.name === name)));
    if (!found) throw new Error(`The app has no ${kind} ${name ?? ''}`);
    return found as never;
  };
  const s3 = new S3Client(clientConfig);
  const sqs = new SQS(clientConfig);
  const queues = parts.filter((each) => each.kind === 'queue');
  const table = new Table({ name: part('store').table, env: env[ENV.env] as string, clientConfig });
  const records: PaymentsDriver['records'] = (keys) =>
    table.getMany(
      keys.map((key) => ({ pk: partitionOf(table.env, encodeKey(idOf(key))), sk: sortKeys.workflow('payments') })),
    );
  return {
    ...sandboxClient({ ...clientConfig, url: part('endpoint', 'sandbox').url }),
    table,
    part,
    records,
    async upload(content, name = `${randomUUID()}.csv`) {
      const Body = Array.isArray(content) ? toCsv(content) : (content as string | Uint8Array);
      await s3.send(new PutObjectCommand({ Bucket: part('intake').bucket, Key: name, Body }));
    },
    async drained(timeoutMs) {
      // Twice over, since a queue that was found empty may have been fed by one that was looked at later.
      for (const { url } of [...queues, ...queues]) {
        const isEmpty = async (): Promise<boolean> => {
          const { Attributes = {} } = await sqs.getQueueAttributes({ QueueUrl: url, AttributeNames: ['All'] });
          return Object.entries(Attributes).every(
            ([name, count]) => !name.startsWith('ApproximateNumber') || count === '0',
          );
        };
        await eventually(isEmpty, { timeoutMs });
      }
    },
    async deadLetters() {
      const peek = { MaxNumberOfMessages: 10, VisibilityTimeout: 0 };
      const replies = await Promise.all(
        queues.map(({ deadLetterUrl }) => sqs.receiveMessage({ QueueUrl: deadLetterUrl, ...peek })),
      );
      return replies.flatMap(({ Messages = [] }) => Messages.map(({ Body = '' }) => Body));
    },
    async settled(keys, timeoutMs) {
      const found: WorkflowRecord[] = [];
      // Reads on only while all are at rest, so that a wait for thousands adds little load.
      const check = async (): Promise<void> => {
        while (found.length < keys.length) {
          const page = keys.slice(found.length, found.length + 100);
          for (const [index, record] of (await records(page)).entries()) {
            if (record && !isActive(record)) found.push(record);
            else throw new Error(`${idOf(page[index] as Keys[number])} has not settled: ${JSON.stringify(record)}`);
          }
        }
      };
      await eventually(check, { timeoutMs });
      return found;
    },
  };
}

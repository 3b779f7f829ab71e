// SQS cannot show or pick a message but by receiving it, which hides it from others until it is put back.
import { ChangeMessageVisibilityBatchCommand, type Message, ReceiveMessageCommand } from '@aws-sdk/client-sqs';
import { retrying } from '../runtime/aws.js';
import type { Deployment } from './deployment.js';
import { sqsClient } from './queues.js';
import { mapAhead } from './streams.js';

export interface Visitor {
  wantsMore(): boolean;
  /** Calls `removed` for each message that it has deleted. All others are put back. */
  offer(messages: Message[], removed: (message: Message) => void): Promise<void> | void;
}

const BATCH = 10;
const HIDDEN_SECONDS = 120;
// A queue that has proved long gets more receives at once: one for each so many messages.
const MESSAGES_PER_RECEIVER = 100;
const MAX_RECEIVERS = 8;

/** Offers each message of a queue once. */
export async function visit(deployment: Deployment, QueueUrl: string, { wantsMore, offer }: Visitor): Promise<void> {
  const client = sqsClient(deployment);
  // Only a wait makes SQS ask all its servers, and a second is the least. Its counts can lag by a minute.
  const command = new ReceiveMessageCommand({
    ...{ QueueUrl, MaxNumberOfMessages: BATCH, WaitTimeSeconds: 1, VisibilityTimeout: HIDDEN_SECONDS },
    ...{ MessageAttributeNames: ['All'], MessageSystemAttributeNames: ['All'] },
  });
  const hidden = new Map<string, string | undefined>();
  let [offered, repeats, exhausted] = [0, 0, false];
  const receive = async (): Promise<void> => {
    const { Messages = [] } = await retrying('SQS', (limit) => client.send(command, limit), 10_000);
    const fresh = Messages.filter(({ MessageId = '' }) => !hidden.has(MessageId));
    for (const { MessageId = '', ReceiptHandle } of Messages) hidden.set(MessageId, ReceiptHandle);
    offered += fresh.length;
    // In a long visit the first ones come back into view, ahead of others that have not been offered yet.
    repeats = fresh.length > 0 ? 0 : repeats + Messages.length;
    exhausted ||= Messages.length === 0 || repeats > hidden.size;
    await offer(fresh, ({ MessageId = '' }) => hidden.delete(MessageId));
  };
  const putBack = (handles: (string | undefined)[]): Promise<unknown> => {
    const Entries = handles.map((ReceiptHandle, index) => ({ Id: String(index), ReceiptHandle, VisibilityTimeout: 0 }));
    const batch = new ChangeMessageVisibilityBatchCommand({ QueueUrl, Entries });
    // If this fails, the messages come back by themselves.
    return retrying('SQS', (limit) => client.send(batch, limit)).catch(() => undefined);
  };
  // A FIFO group is shut while a batch of it is out, so a second receiver would take the queue for empty.
  const maxReceivers = QueueUrl.endsWith('.fifo') ? 1 : MAX_RECEIVERS;
  try {
    while (!exhausted && wantsMore()) {
      const length = Math.min(1 + Math.floor(offered / MESSAGES_PER_RECEIVER), maxReceivers);
      await allOrThrow(Array.from({ length }, receive));
    }
  } finally {
    const handles = [...hidden.values()];
    const batches = Array.from({ length: Math.ceil(handles.length / BATCH) }, (_, index) =>
      handles.slice(index * BATCH, (index + 1) * BATCH),
    );
    for await (const _ of mapAhead(batches, putBack));
  }
}

/** Unlike `Promise.all`, it leaves nothing under way when it throws. */
export async function allOrThrow(promises: Promise<unknown>[]): Promise<void> {
  for (const each of await Promise.allSettled(promises)) if (each.status === 'rejected') throw each.reason;
}

import { DeleteMessageCommand, type Message, SendMessageCommand, type SQSClient } from '@aws-sdk/client-sqs';
import type { QueuePart } from '../contract/deployment.js';
import type { ErrorSummary } from '../contract/errors.js';
import type { MessageFailure } from '../contract/records.js';
import { retrying } from '../runtime/aws.js';
import { messageFailureItem } from '../runtime/message-failures.js';
import { checkReason } from './audit.js';
import { recordChange, recordResult } from './audit-writer.js';
import { errorText } from './causes.js';
import { commandLine } from './command-line.js';
import type { Deployment } from './deployment.js';
import { WrongUsage } from './errors.js';
import { allOrThrow, visit } from './queue-visit.js';
import { type QueueDepth, queueDepths, queuesOf, sqsClient } from './queues.js';
import { type Controls, type Page, type PageRequest, pageOf } from './streams.js';

export interface DeadLetterRequest {
  /** Default: all. */
  queue?: string;
  /** Any part of why it failed, in any case. */
  error?: string;
  limit?: number;
  reason?: string;
}

export interface DeadLetter {
  queue: string;
  id: string;
  sentAt: number;
  /** Its beginning. */
  body: string;
  error: ErrorSummary;
}

export interface DeadLetterList {
  queues: QueueDepth[];
  messages: DeadLetter[];
}

export interface DeadLetterPlan extends DeadLetterList {
  request: DeadLetterRequest;
  command: string;
  /** The most that will be sent, by queue. `messages` are examples. */
  upTo: Record<string, number>;
}

const BODY_SHOWN = 300;
const DEFAULT_LIMIT = 100;
const MAX_PAGED = 10_000;
const UNRECORDED = {
  name: 'Unrecorded',
  message: 'Its function timed out, crashed or could not reach the store. See its log.',
};

/** Offers each dead letter of a queue once, with why it failed. `take` says whether it removed it. */
function visitLetters(
  deployment: Deployment,
  queue: QueuePart,
  wantsMore: () => boolean,
  take: (letter: DeadLetter, message: Message) => Promise<boolean>,
): Promise<void> {
  return visit(deployment, queue.deadLetterUrl, {
    wantsMore,
    async offer(messages, removed) {
      const notes = await deployment.store.table.getMany<MessageFailure>(
        messages.map(({ Body = '' }) => messageFailureItem(deployment.env, Body)),
      );
      await allOrThrow(
        messages.map(async (message, index) => {
          const { MessageId: id = '', Body = '', Attributes } = message;
          const [body, sentAt] = [Body.slice(0, BODY_SHOWN).toWellFormed(), Number(Attributes?.SentTimestamp)];
          const letter = { queue: queue.name, id, sentAt, body, error: notes[index]?.error ?? UNRECORDED };
          if (wantsMore() && (await take(letter, message))) removed(message);
        }),
      );
    },
  });
}

function matcherOf({ error: wanted }: DeadLetterRequest): (letter: DeadLetter) => boolean {
  if (wanted === '') throw new WrongUsage('--error is empty.');
  return ({ error }) =>
    errorText(error)
      .toLowerCase()
      .includes(wanted?.toLowerCase() ?? '');
}

export async function listDeadLetters(
  deployment: Deployment,
  request: DeadLetterRequest = {},
  { signal }: Controls<never> = {},
): Promise<DeadLetterList> {
  const { limit = DEFAULT_LIMIT } = request;
  const matches = matcherOf(request);
  const queues = await queueDepths(deployment, request.queue);
  const messages: DeadLetter[] = [];
  const wantsMore = (): boolean => messages.length < limit && !signal?.aborted;
  const note = async (letter: DeadLetter): Promise<boolean> => {
    if (matches(letter)) messages.push(letter);
    return false;
  };
  const visitAll = (depths: QueueDepth[]): Promise<void> =>
    allOrThrow(
      depths
        .flatMap(({ name }) => queuesOf(deployment, name))
        .map((queue) => visitLetters(deployment, queue, wantsMore, note)),
    );
  // A queue that looks empty takes a second to prove so. That is spared where the others can fill the list.
  const fills = !request.error && queues.reduce((sum, { deadLetters }) => sum + deadLetters, 0) >= limit;
  const canWait = ({ deadLetters }: QueueDepth): boolean => fills && deadLetters === 0;
  await visitAll(queues.filter((queue) => !canWait(queue)));
  await visitAll(queues.filter(canWait));
  signal?.throwIfAborted();
  return { queues, messages: messages.sort((a, b) => a.sentAt - b.sentAt) };
}

export interface DeadLetterPage extends Page<DeadLetter> {
  queues: QueueDepth[];
  total: number;
  /** More match than can be paged. */
  partial: boolean;
}

/** Oldest first. SQS gives messages in no order, so each page takes a visit to all of them. */
export async function pageOfDeadLetters(
  deployment: Deployment,
  request: Pick<DeadLetterRequest, 'queue' | 'error'>,
  page?: PageRequest,
): Promise<DeadLetterPage> {
  const { queues, messages } = await listDeadLetters(deployment, { ...request, limit: MAX_PAGED + 1 });
  const found = await pageOf(messages, ({ sentAt, id }) => `${sentAt} ${id}`, page);
  return { ...found, queues, partial: messages.length > MAX_PAGED };
}

export async function planDeadLetterRedrive(
  deployment: Deployment,
  request: DeadLetterRequest = {},
  controls: Controls<never> = {},
): Promise<DeadLetterPlan> {
  const { queue, ...options } = request;
  checkReason(request.reason);
  const limit = Math.min(request.limit ?? Infinity, DEFAULT_LIMIT);
  const { queues, messages } = await listDeadLetters(deployment, { ...request, limit }, controls);
  const sawAll = messages.length < limit || limit === request.limit;
  let left = request.limit ?? Infinity;
  const upTo = queues.map(({ name, deadLetters }) => {
    const seen = messages.filter((message) => message.queue === name).length;
    const count = Math.min(sawAll ? seen : Math.max(seen, deadLetters), left);
    left -= count;
    return [name, count] as const;
  });
  const command = commandLine(deployment, 'dlq redrive', queue ? [queue] : [], options);
  return { request, command, queues, messages, upTo: Object.fromEntries(upTo.filter(([, count]) => count > 0)) };
}

/** Sends, then deletes: an interruption between the two repeats a message, which the layer is there to absorb. */
async function sendBack({ url, deadLetterUrl }: QueuePart, message: Message, client: SQSClient): Promise<void> {
  const { Body: MessageBody, MessageAttributes, MessageId, ReceiptHandle, Attributes } = message;
  const fifo = url.endsWith('.fifo') && {
    MessageGroupId: Attributes?.MessageGroupId,
    MessageDeduplicationId: MessageId,
  };
  const send = new SendMessageCommand({ QueueUrl: url, MessageBody, MessageAttributes, ...fifo });
  await retrying('SQS', (limit) => client.send(send, limit));
  await retrying('SQS', (limit) =>
    client.send(new DeleteMessageCommand({ QueueUrl: deadLetterUrl, ReceiptHandle }), limit),
  );
}

export async function applyDeadLetterRedrive(
  deployment: Deployment,
  { request, command, upTo }: DeadLetterPlan,
  { signal, onProgress }: Controls<{ sent: number }> = {},
): Promise<{ sent: number; interrupted: boolean }> {
  const result = { sent: 0, interrupted: false };
  const planned = Object.entries(upTo);
  if (planned.length === 0) return result;
  const summary = `Send dead letters back: up to ${planned.map(([name, count]) => `${count} to ${name}`).join(', ')}.`;
  const entry = await recordChange(deployment, { action: 'dlq', summary, command, reason: request.reason });
  const [matches, client] = [matcherOf(request), sqsClient(deployment)];
  for (const [name, count] of planned) {
    const [queue] = queuesOf(deployment, name) as [QueuePart];
    let [taken, firstSentAt] = [0, Infinity];
    const take = async (letter: DeadLetter, message: Message): Promise<boolean> => {
      // One that can never succeed is back at once, and must not use up the turn of another.
      if (!matches(letter) || letter.sentAt > firstSentAt) return false;
      taken++;
      firstSentAt = Math.min(firstSentAt, Date.now());
      await sendBack(queue, message, client);
      result.sent++;
      onProgress?.(result);
      return true;
    };
    await visitLetters(deployment, queue, () => taken < count && !signal?.aborted, take);
  }
  result.interrupted = signal?.aborted === true;
  await recordResult(deployment, entry, result);
  return result;
}

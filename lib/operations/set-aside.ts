// What of an upload went to a dead-letter queue, and so will not arrive however long one waits.
import { type ObjectName, objectIdOf } from '../intake/records.js';
import type { RowMessage } from '../intake/send-part.js';
import { detailsOf } from '../intake/uploads.js';
import { type Deployment, partsOf } from './deployment.js';
import { visit } from './queue-visit.js';
import { queueDepths } from './queues.js';

const FIRST_LOOK_MS = 2000;
const MAX_LOOK_GAP_MS = 60_000;

/** A function to call while waiting. It reads a queue's dead letters once nothing moves, and ever more rarely. */
function lookout(
  deployment: Deployment,
  queueName: string,
  see: (body: string) => void,
  signal?: AbortSignal,
): (quietMs: number) => Promise<void> {
  const queue = partsOf(deployment, 'queue').find(({ name }) => name === queueName);
  let [lookedAt, gapMs] = [0, FIRST_LOOK_MS];
  return async (quietMs) => {
    if (!queue || quietMs < FIRST_LOOK_MS || Date.now() - lookedAt < gapMs) return;
    try {
      const [depth] = await queueDepths(deployment, queueName);
      if (depth?.deadLetters) {
        await visit(deployment, queue.deadLetterUrl, {
          wantsMore: () => !signal?.aborted,
          offer(messages) {
            for (const { Body = '' } of messages) see(Body);
          },
        });
        gapMs = Math.min(2 * gapMs, MAX_LOOK_GAP_MS);
      }
    } catch {
      // Whoever may upload need not be allowed to read the queues. The wait then runs its course.
    }
    lookedAt = Date.now();
  };
}

export class SetAside {
  /** Whether the file's event, or a part of the file, is among the dead letters. */
  file = false;
  /** The dead rows, by their place in the file. */
  readonly rows = new Set<number>();
  readonly lookForFile: (quietMs: number) => Promise<void>;
  readonly lookForRows: (quietMs: number) => Promise<void>;

  constructor(deployment: Deployment, sent: ObjectName & { workflow: string }, signal?: AbortSignal) {
    // An event names the object, under a folder of its own that no encoding changes. The intake's messages name its id.
    const [folder, id] = [sent.key.slice(0, sent.key.indexOf('/')), objectIdOf(sent)];
    const seeFile = (body: string): void => {
      this.file ||= body.includes(folder) || body.includes(id);
    };
    const seeRow = (body: string): void => {
      const { row } = body.includes(`"fileId":"${id}-`) ? (JSON.parse(body) as RowMessage) : { row: undefined };
      if (row !== undefined) this.rows.add(row);
    };
    this.lookForFile = lookout(deployment, `${sent.workflow}-files`, seeFile, signal);
    this.lookForRows = lookout(deployment, `${sent.workflow}-rows`, seeRow, signal);
  }
}

/** The key of each new or known row, with its place in the file. */
export async function* keyedRows({ store: { table } }: Deployment, id: string): AsyncGenerator<[string, number]> {
  let firstRow = 0;
  for await (const { keys, verdicts } of detailsOf(table, id)) {
    const places = [...verdicts.matchAll(/[nku]/g)].map(({ index }) => firstRow + index);
    for (const [index, key] of keys.entries()) yield [key, places[index] as number];
    firstRow += verdicts.length;
  }
}

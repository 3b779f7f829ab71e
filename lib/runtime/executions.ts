import { setTimeout as sleep } from 'node:timers/promises';
import { SFNClient, StartExecutionCommand } from '@aws-sdk/client-sfn';
import { hasName } from '../contract/errors.js';
import type { WorkflowRecord } from '../contract/records.js';
import { perEndpoint, retrying } from './aws.js';
import { leanClient } from './lean-client.js';

const defaultClient = perEndpoint(() => leanClient(SFNClient));

/** Starts the execution that a record names. Safe to repeat: Standard refuses the name, and Express's steps replay. */
export async function launch(
  stateMachineArn: string,
  { execution, input }: WorkflowRecord,
  client: SFNClient = defaultClient(),
): Promise<void> {
  const start = { stateMachineArn, name: execution, input };
  try {
    await retrying('Step Functions', (limit) => client.send(new StartExecutionCommand(start), limit));
  } catch (error) {
    if (!hasName(error, 'ExecutionAlreadyExists')) throw error;
  }
}

/** Spreads starts evenly, to stay under Step Functions' quota. */
export class Pacer {
  readonly #gapMs: number;
  #nextAt = 0;

  constructor(perSecond: number) {
    this.#gapMs = perSecond > 0 ? 1000 / perSecond : 0;
  }

  /** Waits for a turn. False, at once, if that would come after `deadline`. */
  async turn(deadline = Infinity): Promise<boolean> {
    const now = Date.now();
    // Up to half a second of unused turns carry over, so that one batch need not wait.
    const at = Math.max(this.#nextAt, now - 500);
    if (Math.max(at, now) > deadline) return false;
    this.#nextAt = at + this.#gapMs;
    if (at > now) await sleep(at - now);
    return true;
  }
}

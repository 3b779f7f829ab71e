import type { Logger } from '@aws-lambda-powertools/logger';
import {
  ERROR_NAMES,
  hasName,
  LeaseLost,
  Misconfigured,
  NotExecuted,
  OutcomeUnknown,
  StoreUnavailable,
  summarize,
} from '../contract/errors.js';
import { downstreamKeyOf } from '../contract/keys.js';
import { endOfDoubt, type OperationRecord } from '../contract/records.js';
import { type Answer, answerOfDecline, answerOfOutput, answerOfRecord, toResult } from './answers.js';
import { type Call, labelOf, settleMs } from './call.js';
import { Claim } from './claim.js';
import { Lease } from './lease.js';
import { type CallOutcome, loggerFor } from './log.js';
import type { Cycle } from './powertools.js';
import { currentScope, noteEffect, withinScope } from './scope.js';

export interface WorkContext {
  /** For the downstream system: 64 characters, the same for each retry and new for each run. */
  downstreamKey: string;
  /** Aborts at the deadline, and when the lease is lost. Pass it to every call. */
  signal: AbortSignal;
  remainingMs(): number;
  run: number;
  /** Counts this run's claims, from 1. */
  attempt: number;
  logger: Logger;
}

export type Work<In, Out> = (input: In, context: WorkContext) => Out | Promise<Out>;

/** Asks the downstream system for `downstreamKey`: the output if it is there, nothing if it certainly is not. */
export type Reconcile<In, Out> = Work<In, Out | undefined | null>;

export interface Job {
  input: unknown;
  work: Work<unknown, unknown>;
  reconcile?: Reconcile<unknown, unknown>;
  deadline: number;
  timeoutMs: number;
  /** What the record is thought to be, from a read that may be out of date. */
  guess?: OperationRecord;
}

const MAX_CLAIM_MS = 10_000;
const MIN_RECORDING_MS = 3000;

/** One call's way through the cycle: claim, settle an earlier doubt, run the work, record how it ended. */
export class Attempt implements Cycle<Answer> {
  outcome: CallOutcome | undefined;
  /** The completed record, once there is one, and the answer that it holds. */
  completed?: { record: OperationRecord; answer: Answer };
  readonly #call: Call;
  readonly #job: Job;
  readonly #claim: Claim;
  readonly #lease: Lease;
  readonly #effects = new Set<object>();
  #retractEffect: (() => void) | undefined;
  #unknownSince: number | undefined;

  constructor(call: Call, job: Job) {
    this.#call = call;
    this.#job = job;
    this.#claim = new Claim(call, job.deadline);
    this.#lease = new Lease(job.deadline, job.timeoutMs);
  }

  async claim(): Promise<Answer | undefined> {
    const retryUntil = Math.min(this.#job.deadline, Date.now() + MAX_CLAIM_MS);
    let record: OperationRecord | undefined;
    try {
      record = await withinScope({ retryUntil }, () => this.#claim.take(this.#lease.nextEnd, this.#job.guess));
    } catch (error) {
      const passing = hasName(error, 'StoreUnavailable');
      if (passing) await this.#withdraw(error);
      else if (hasName(error, ...ERROR_NAMES)) throw error;
      const { name, message } = summarize(error);
      const cause = passing
        ? message
        : `The table ${this.#call.store.table.name} cannot be used (${name}: ${message}).`;
      throw new StoreUnavailable(`${labelOf(this.#call)}: ${cause} Nothing was run.`, { cause: error });
    }
    if (!record) return undefined;
    this.completed = { record, answer: await answerOfRecord(this.#call, record) };
    this.outcome = 'replayed';
    return this.completed.answer;
  }

  /** A claim that got no reply may still have been written. Left there, it would pass for a death in mid-work. */
  async #withdraw(error: unknown): Promise<void> {
    if (!this.#claim.record) return;
    const ending = { error: summarize(error), unknownSince: this.#claim.record.unknownSince };
    await withinScope({ retryUntil: Date.now() + 300 }, () => this.#claim.release(ending)).catch(() => undefined);
  }

  async execute(): Promise<Answer> {
    this.#unknownSince = this.#claim.record.unknownSince;
    this.#retractEffect = noteEffect();
    this.#lease.start(this.#claim);
    const limits = {
      deadline: this.#job.deadline,
      signal: this.#lease.signal,
      effects: this.#effects,
      repeatable: this.#call.operation.onUnknown === 'retry',
    };
    try {
      return await withinScope(limits, () => this.#settleThenWork());
    } catch (error) {
      if (hasName(error, 'Declined')) return await answerOfDecline(error);
      this.#lease.abort(new DOMException('The attempt has failed.', 'AbortError'));
      throw error;
    } finally {
      this.#lease.stop();
    }
  }

  async #settleThenWork(): Promise<Answer> {
    const { operation } = this.#call;
    if (this.#unknownSince !== undefined && operation.onUnknown === 'reconcile') {
      const found = await this.#lookUp(this.#unknownSince);
      if (found !== undefined && found !== null) return answerOfOutput(operation.output, found);
      this.#unknownSince = undefined;
    }
    if (!this.#lease.hasTime || currentScope().signal?.aborted) {
      throw new NotExecuted(`${labelOf(this.#call)} had no time left to begin. Nothing was run.`);
    }
    this.outcome = 'executed';
    this.#effects.clear();
    try {
      return await answerOfOutput(operation.output, await this.#run(this.#job.work));
    } catch (cause) {
      if (hasName(cause, 'Declined') || (hasName(cause, 'NotExecuted') && this.#effects.size === 0)) throw cause;
      // A connection may break at once while its request is worked on for all the time that it was given.
      this.#unknownSince = Math.max(Date.now(), endOfDoubt(this.#claim.record));
      if (!hasName(cause, 'NotExecuted')) throw cause;
      const message = `${labelOf(this.#call)} stopped after a call that may have had an effect: ${summarize(cause).message}`;
      throw new OutcomeUnknown(message, { cause, blocked: operation.onUnknown === 'block' });
    }
  }

  async #lookUp(unknownSince: number): Promise<unknown> {
    const label = labelOf(this.#call);
    const settledAt = unknownSince + settleMs(this.#call);
    const began = Date.now();
    this.outcome = 'reconciled';
    let found: unknown;
    try {
      found = await this.#run(this.#job.reconcile as Reconcile<unknown, unknown>);
    } catch (cause) {
      if (hasName(cause, 'Declined')) throw cause;
      const { name, message } = summarize(cause);
      throw new OutcomeUnknown(`${label} may have had its effect, and the lookup failed (${name}: ${message}).`, {
        cause,
      });
    }
    if (found === false) {
      throw new Misconfigured(
        `The reconcile of ${label} returned false. Return the output, or undefined if none is found.`,
      );
    }
    // "Not found" proves nothing while the earlier request may still be on its way.
    if ((found !== undefined && found !== null) || began > settledAt) return found;
    throw new OutcomeUnknown(`${label} is not found downstream, but its request may still land. Nothing was run.`, {
      retryAfterMs: Math.max(settledAt - Date.now(), 0) + 1,
    });
  }

  /**
   * The work is awaited, even past its deadline. Were it left behind, Lambda would freeze it, and a later invocation
   * would wake it to have its effect under no claim. Lambda's own timeout ends it for certain.
   */
  async #run(work: Work<unknown, unknown>): Promise<unknown> {
    return work(this.#job.input, this.#context());
  }

  #context(): WorkContext {
    const { item, fingerprint, slot, key, run } = this.#call;
    const { deadline } = this.#job;
    let logger: Logger | undefined;
    return {
      downstreamKey: downstreamKeyOf(item, this.#claim.record, fingerprint),
      signal: currentScope().signal as AbortSignal,
      remainingMs: () => Math.max(0, deadline - Date.now()),
      run,
      attempt: this.#claim.record.attempt,
      get logger(): Logger {
        logger ??= loggerFor({ operation: slot, key, run });
        return logger;
      },
    };
  }

  async complete(answer: Answer): Promise<void> {
    const settledBy = this.outcome === 'reconciled' ? 'reconcile' : undefined;
    try {
      await this.#recording(async () => {
        const stored = await toResult(this.#call, this.#claim.owner, answer);
        this.completed = { record: await this.#claim.complete(stored.result, settledBy), answer: stored.answer };
      });
    } catch (cause) {
      this.outcome = hasName(cause, 'LeaseLost') ? 'lease_lost' : 'unknown';
      if (this.outcome === 'lease_lost') throw cause;
      const message = `${labelOf(this.#call)} ran, but its result could not be recorded: ${summarize(cause).message}`;
      throw new OutcomeUnknown(message, { cause });
    }
  }

  async release(error: unknown): Promise<void> {
    const unknownSince = this.#unknownSince;
    if (unknownSince === undefined) this.#retractEffect?.();
    this.outcome = unknownSince === undefined ? 'failed' : 'unknown';
    // If this write fails too, the lease lapses into an unknown outcome, and the work's own error says more.
    const held = await this.#recording(() => this.#claim.release({ error: summarize(error), unknownSince })).catch(
      () => true,
    );
    if (held) return;
    this.outcome = 'lease_lost';
    throw new LeaseLost(`${labelOf(this.#call)} was taken over before this attempt failed.`, { cause: error });
  }

  #recording<T>(write: () => Promise<T>): Promise<T> {
    const { invocationEnd } = currentScope();
    const retryUntil = invocationEnd ?? Math.max(this.#job.deadline, Date.now() + MIN_RECORDING_MS);
    return withinScope({ retryUntil }, write);
  }
}

import { InputInvalid, KeyMissing, summarize } from '../contract/errors.js';
import { fingerprintOf, outlineOf } from '../contract/fingerprint.js';
import { snapshot } from '../contract/json.js';
import { partitionOf, slotOf, sortKeys } from '../contract/keys.js';
import type { AnyOperation, Operation } from '../contract/operation.js';
import { deliver } from './answers.js';
import type { Reconcile, Work } from './attempt.js';
import type { Call } from './call.js';
import { type CallLine, logged } from './log.js';
import { Performer, type PerformOptions } from './performer.js';
import { currentScope, noteEffect, withinScope } from './scope.js';
import { parseInput, select, selectKey } from './select.js';
import { defaultStore, type Store } from './store.js';

export interface IdempotentOptions<In, Out> {
  /** Required by `onUnknown: 'reconcile'`. */
  reconcile?: Reconcile<In, Out>;
  /** Default: the store that the environment variables name. */
  store?: Store;
}

export interface CallOptions extends PerformOptions {
  /** Default 0. A higher run does the work again, on purpose, and supersedes the earlier ones. */
  run?: number;
  /** The caller's remaining time, if that is less than the operation's. */
  timeoutMs?: number;
  signal?: AbortSignal;
}

export interface Detailed<Out> {
  output: Out;
  replayed: boolean;
}

export interface Idempotent<In, Out> {
  (input: In, options?: CallOptions): Promise<Out>;
  /** The same call, which also says whether the output is a stored one. */
  detailed(input: In, options?: CallOptions): Promise<Detailed<Out>>;
}

/** The operations that this process can run, for checking an operator's output against their schemas. */
export const knownOperations = new Map<string, AnyOperation>();

/** Makes `work` happen once per key, in any Node process. */
export function idempotent<In, Out>(
  operation: Operation<In, Out>,
  work: NoInfer<Work<In, Out>>,
  options: NoInfer<IdempotentOptions<In, Out>> = {},
): Idempotent<In, Out> {
  const performer = performerFor(operation, work, options);
  const detailed = (input: In, callOptions: CallOptions = {}): Promise<Detailed<Out>> => {
    const line: CallLine = { operation: operation.name };
    return logged(line, () => callDirectly(options.store ?? defaultStore(), performer, input, line, callOptions));
  };
  return Object.assign(async (input: In, callOptions?: CallOptions) => (await detailed(input, callOptions)).output, {
    detailed,
  });
}

export function performerFor<In, Out>(
  operation: Operation<In, Out>,
  work: Work<In, Out>,
  { reconcile }: IdempotentOptions<In, Out>,
): Performer {
  knownOperations.set(operation.name, operation);
  return new Performer(operation, work, reconcile);
}

/** A call outside any workflow. */
export async function callDirectly<Out>(
  store: Store,
  performer: Performer,
  raw: unknown,
  line: CallLine,
  options: CallOptions,
): Promise<Detailed<Out>> {
  const { operation } = performer;
  const { run = 0, timeoutMs, signal } = options;
  if (!Number.isSafeInteger(run) || run < 0) throw new InputInvalid(`A run is a whole number from 0, not ${run}.`);
  if (timeoutMs !== undefined && (typeof timeoutMs !== 'number' || Number.isNaN(timeoutMs))) {
    throw new InputInvalid(`timeoutMs must be a number, not ${timeoutMs}.`);
  }
  // This call's `NotExecuted` says nothing of what an enclosing operation has done before it.
  if (currentScope().repeatable === false) noteEffect();
  const input = await parseInput(operation, snapshot(raw));
  const call = describeCall(store, operation, input, run);
  Object.assign(line, { key: call.key, child: call.slot.slice(operation.name.length + 1) || undefined, run });
  const { answer, replayed } = await withinScope({ timeoutMs, signal }, () =>
    performer.perform(call, input, line, options),
  );
  return { output: deliver(call, answer) as Out, replayed };
}

function describeCall(store: Store, operation: AnyOperation, input: unknown, run: number): Call {
  const key = selectKey(operation.name, operation.key, input);
  const slot = slotOf(operation.name, operation.child && selectKey(operation.name, operation.child, input));
  const content = fingerprintedPart(operation, input);
  return {
    store,
    operation,
    key,
    slot,
    item: { pk: partitionOf(store.table.env, key), sk: sortKeys.operation(slot) },
    fingerprint: fingerprintOf(content),
    outline: () => outlineOf(content),
    run,
  };
}

function fingerprintedPart({ name, fingerprint }: AnyOperation, input: unknown): unknown {
  if (!fingerprint) return input;
  let part: unknown;
  try {
    part = select(fingerprint, input);
  } catch (cause) {
    throw new InputInvalid(`${name}: reading its fingerprint threw ${summarize(cause).name}. Nothing was run.`, {
      cause,
    });
  }
  // A mistyped field would otherwise switch conflict detection off in silence.
  if (part === undefined || part === null) {
    throw new KeyMissing(`${name} finds nothing to fingerprint in this input. Nothing was run.`);
  }
  return part;
}

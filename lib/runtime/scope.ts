import { AsyncLocalStorage } from 'node:async_hooks';

/** The limits that a call inherits from whatever it runs inside. Times are epoch milliseconds. */
export interface Scope {
  /** When work should stop. */
  deadline?: number;
  /** When Lambda ends the invocation. Absent elsewhere. */
  invocationEnd?: number;
  /** Until when a request to an AWS service is retried. */
  retryUntil?: number;
  signal?: AbortSignal;
  /** Aborts the request to an AWS service that is being sent. */
  requestSignal?: AbortSignal;
  requestId?: string;
  /** The running attempt's notes of what may have had an effect. */
  effects?: Set<object>;
  /** Whether the running attempt's operation is safe to run again. */
  repeatable?: boolean;
  /** The call that Powertools is driving. */
  turn?: object;
}

export interface LambdaContext {
  getRemainingTimeInMillis(): number;
  awsRequestId?: string;
}

// A process that both imports and requires this package has two copies of it. An effect noted in one must count in both.
const SHARED = Symbol.for('onceflow.scope');
const shared = globalThis as { [SHARED]?: AsyncLocalStorage<Scope> };
shared[SHARED] ??= new AsyncLocalStorage();
const storage = shared[SHARED];
const UNBOUNDED: Scope = {};

export const currentScope = (): Scope => storage.getStore() ?? UNBOUNDED;

export const remainingMs = (): number => Math.max(0, (currentScope().deadline ?? Infinity) - Date.now());

/** Runs `work` under further limits. A deadline can only come closer, and the outer signal still counts. */
export function withinScope<T>({ timeoutMs, ...limits }: Scope & { timeoutMs?: number }, work: () => T): T {
  const outer = currentScope();
  const deadline = Math.min(
    outer.deadline ?? Infinity,
    limits.deadline ?? Infinity,
    Date.now() + (timeoutMs ?? Infinity),
  );
  const signal = outer.signal && limits.signal ? AbortSignal.any([outer.signal, limits.signal]) : undefined;
  return storage.run(
    {
      ...outer,
      ...limits,
      deadline: deadline === Infinity ? undefined : deadline,
      signal: signal ?? limits.signal ?? outer.signal,
    },
    work,
  );
}

const RECORDING_RESERVE_MS = 1500;

/** Bounds `work` by this invocation's time, less what recording its outcome takes. */
export function withinLambda<T>(context: LambdaContext | undefined, work: () => T): T {
  if (typeof context?.getRemainingTimeInMillis !== 'function') return work();
  const remaining = context.getRemainingTimeInMillis();
  const invocationEnd = Date.now() + remaining;
  const deadline = invocationEnd - Math.min(RECORDING_RESERVE_MS, remaining / 4);
  return storage.run({ deadline, invocationEnd, requestId: context.awsRequestId }, work);
}

/**
 * Call it before a request that may have an effect. A `NotExecuted` from another call then no longer means that the
 * whole attempt had none. It returns a function that takes the note back, for when this request certainly had none.
 */
export function noteEffect(): () => void {
  const { effects } = currentScope();
  const note = {};
  effects?.add(note);
  return () => void effects?.delete(note);
}

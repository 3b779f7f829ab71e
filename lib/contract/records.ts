// The stored format. Times are epoch milliseconds, except `expiresAt`, which DynamoDB's TTL needs in seconds.
import type { ErrorSummary } from './errors.js';
import type { Outline } from './fingerprint.js';
import type { Fence, ItemKey } from './keys.js';
import type { OnUnknown } from './operation.js';

export const FORMAT = 1;

/** The table's shape. The index projects every attribute. */
export const TABLE = {
  partitionKey: 'pk',
  sortKey: 'sk',
  timeToLive: 'expiresAt',
  index: { name: 'lists', partitionKey: 'list', sortKey: 'dueAt' },
} as const;

export interface Item extends ItemKey {
  format: number;
  /** When cleanup may delete the item. It protects for as long as it exists. */
  expiresAt?: number;
  /** Holds `expiresAt` while a hold or an open workflow keeps the item from expiring. */
  keepUntil?: number;
  list?: string;
  dueAt?: number;
}

export const DAY_MS = 86_400_000;

export const expiryAfter = (now: number, days: number): number => Math.ceil((now + days * DAY_MS) / 1000);

/** JSON text in one of three forms; none of them for `undefined`. */
export interface StoredValue {
  text?: string;
  /** Raw deflate. */
  packed?: Uint8Array;
  /** Raw deflate in S3. */
  blob?: { bucket: string; key: string; sha256: string };
}

/** `invalid`: the work ran, but its output could not be stored or failed its schema. */
export type Outcome = 'output' | 'declined' | 'invalid';

export interface Result {
  outcome: Outcome;
  /** The output, or a decline's details. */
  value?: StoredValue;
  error?: ErrorSummary;
}

export type OperationState = 'running' | 'completed' | 'failed' | 'unknown' | 'forgotten';

export interface OperationRecord extends Item, Fence, Partial<Result> {
  state: OperationState;
  /** Absent on a tombstone, which accepts any input. */
  fingerprint?: string;
  outline?: Outline;
  /** The last writer's token. With `seq`, which each of its writes raises, it is the record's version. */
  owner: string;
  seq: number;
  /** Claims of this run so far. */
  attempt: number;
  onUnknown?: OnUnknown;
  /** The operation's own settings, if it declares them, for an operator's tools. */
  settleSeconds?: number;
  retentionDays?: number;
  /** Set on a workflow's steps, whose failures are listed through the workflow's record. */
  workflow?: string;
  /** When this run was first claimed. */
  startedAt: number;
  updatedAt: number;
  /** Until when the work may be running. */
  leaseUntil?: number;
  /** Until when its requests may be worked on downstream, if that is after a lease that has to be renewed. */
  deadline?: number;
  /** The end of the last attempt that may have had an effect. Set until that doubt is settled. */
  unknownSince?: number;
  /** How a doubt was settled, if the work's own return did not. */
  settledBy?: 'reconcile' | 'operator';
  /** An operator's output that no function could check. Its schema is applied when it is read. */
  unchecked?: true;
  /** For how long a cache may hold this record, and so how long `forget` must wait. */
  cacheSeconds?: number;
}

/** What an owner produced after it had lost its claim. */
export interface LateResult extends Item, Fence, Result {
  slot: string;
  attempt: number;
  at: number;
}

/** Written before a result goes to S3, so that the sweep can delete the object after its record. */
export interface BlobRecord extends Item {
  bucket: string;
  objectKey: string;
}

export interface HoldRecord extends Item {
  key: string;
  reason: string;
  by: string;
  at: number;
}

/** Why a queue's message failed, under the hash of its body. */
export interface MessageFailure extends Item {
  error: ErrorSummary;
  at: number;
}

export type Origin =
  | { kind: 'file'; file: string; fileId: string; line: number }
  | { kind: 'request'; caller: string; idempotencyKey?: string }
  | { kind: 'manual' };

/**
 * - `starting`: recorded; no execution has reached the first step since.
 * - `running`: an execution is at work until `dueAt`.
 * - `waiting`: stopped by what time heals (a lease, a settle time); the sweep restarts it at `dueAt`.
 * - `failed`, `unknown`: no retry is coming.
 * - `forgetting`: `forget` has begun, and must be run to its end.
 */
export type OpenState = 'starting' | 'running' | 'waiting' | 'failed' | 'unknown' | 'forgetting';
export type WorkflowState = OpenState | 'completed' | 'declined' | 'forgotten';

export interface WorkflowRecord extends Item {
  workflow: string;
  key: string;
  state: WorkflowState;
  /** Canonical JSON, and the input of each execution. */
  input: string;
  fingerprint: string;
  origin: Origin;
  /** Tells a repeat of the write that made the latest start from a rival's write. */
  startToken: string;
  createdAt: number;
  /** When a rerun last opened it again. */
  reopenedAt?: number;
  updatedAt: number;
  /** The generation of each step that `fences` does not list; their run is 0. */
  generation: number;
  fences?: Record<string, Fence>;
  /** The number of the latest start. It only rises, also through `forget`, and is the record's version. */
  start: number;
  /** Earlier starts carry outdated fences, and are `Superseded`. */
  validFrom: number;
  /** The name of the execution in charge, whose failure is the workflow's. */
  execution: string;
  /** Restarts by the sweep since a person last started it. */
  restarts?: number;
  /** Set by an operator's restart: when it had last stopped or ended, by the functions' clock, as a step's time is. */
  restartedAfter?: number;
  /** Where and why it last stopped. */
  step?: string;
  error?: ErrorSummary;
  failedAt?: number;
  /** Set from a `rerun` until the workflow next ends: the steps whose run it raised. */
  rerun?: string[];
  /** Set once its key's records have lost their expiry, which its ending must give back. */
  pinned?: boolean;
}

export const isClosed = ({ state }: WorkflowRecord): boolean => state === 'completed' || state === 'declined';

export function fenceOf(record: Pick<WorkflowRecord, 'generation' | 'fences'>, step: string): Fence {
  const own = record.fences && Object.hasOwn(record.fences, step) ? record.fences[step] : undefined;
  return own ?? { generation: record.generation, run: 0 };
}

export const isOpen = (record: WorkflowRecord): boolean => !isClosed(record) && record.state !== 'forgotten';

/** Whether it goes on without a person. */
export const isActive = ({ state }: WorkflowRecord): boolean => ['starting', 'running', 'waiting'].includes(state);

/** Active by its record, but so long overdue that the sweep has evidently not come. */
export function isStalled(record: WorkflowRecord, now: number, startGraceSeconds: number): boolean {
  return isActive(record) && now > (record.dueAt ?? now) + Math.max(3 * startGraceSeconds, 180) * 1000;
}

/** Whether the work may still be running, by the most lagging clock. */
export function isLive({ leaseUntil }: OperationRecord, now: number, clockSkewSeconds: number): boolean {
  return leaseUntil !== undefined && now <= leaseUntil + clockSkewSeconds * 1000;
}

/** Whether an attempt may have had an effect that no result accounts for. Ask only of a record that is not live. */
export const isInDoubt = ({ state }: OperationRecord): boolean => state === 'running' || state === 'unknown';

/** When the settle time begins: the latest moment that an attempt in doubt was given. */
export const endOfDoubt = ({ leaseUntil = 0, deadline = 0, unknownSince = 0 }: OperationRecord): number =>
  Math.max(leaseUntil, deadline, unknownSince);

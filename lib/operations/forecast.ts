// What a new start of a workflow would do at each step, by the records as they are.
import type { WorkflowPart } from '../contract/deployment.js';
import { compareFences, type Fence } from '../contract/keys.js';
import { fenceOf, isInDoubt, isLive, type OperationRecord } from '../contract/records.js';
import { type Deployment, partsOf } from './deployment.js';
import type { Listed } from './filter.js';
import { asItWas, isOperationRecord, type KeyRecords, operationIn, slotIn } from './key-records.js';
import { amountOf, formatAmount } from './money.js';

/**
 * - `skip`: its stored result is replayed.
 * - `run`, `run again`: for the first time, or although an earlier run had, or may have had, its effect.
 * - `reconcile`: the downstream system is asked first, and it runs only if nothing is found.
 * - `retry`: it may have had its effect, and is safe to repeat.
 * - `wait`: an attempt is still at work.
 * - `blocked`: it needs `resolve`.
 * - `not reached`: an earlier step ends or blocks the workflow.
 */
export type StepAction = 'skip' | 'run' | 'run again' | 'reconcile' | 'retry' | 'wait' | 'blocked' | 'not reached';

export interface StepForecast {
  step: string;
  action: StepAction;
}

export interface Forecast {
  steps: StepForecast[];
  /** The slots that need `resolve` before a start can get any further. */
  blockers: string[];
}

export const isAtWork = ({ store }: Deployment, record: OperationRecord): boolean =>
  isLive(record, Date.now(), store.tunables.clockSkewSeconds);

export type Certainty = 'yes' | 'perhaps' | 'no';

/** Whether a record says that its work had its effect. */
export function hadEffect(record: OperationRecord): Certainty {
  if (isInDoubt(record)) return 'perhaps';
  return record.state === 'completed' && record.outcome !== 'declined' ? 'yes' : 'no';
}

export function needsResolve(deployment: Deployment, record: OperationRecord): boolean {
  if (record.outcome === 'invalid') return true;
  return record.onUnknown === 'block' && isInDoubt(record) && !isAtWork(deployment, record);
}

function actionOf(deployment: Deployment, record: OperationRecord | undefined, fence: Fence): StepAction {
  if (!record || record.state === 'forgotten' || record.state === 'failed') return 'run';
  if (isAtWork(deployment, record)) return 'wait';
  const replaced = compareFences(record, fence) < 0;
  if (record.state === 'completed' && replaced) return hadEffect(record) === 'no' ? 'run' : 'run again';
  if (needsResolve(deployment, record)) return 'blocked';
  if (record.state === 'completed') return 'skip';
  if (record.onUnknown !== 'reconcile') return 'retry';
  // A later run cannot look up an earlier run's request.
  return replaced ? 'blocked' : 'reconcile';
}

/** The key's operations that a step may have called. A record does not say who did, but its function's name does. */
export function childrenOf(
  deployment: Deployment,
  { operations }: KeyRecords,
  { steps }: WorkflowPart,
): [string, OperationRecord][] {
  const homes = new Map(
    partsOf(deployment, 'function').map(({ operation, functionName }) => [operation, functionName]),
  );
  const ours = new Set([undefined, ...steps.map((step) => homes.get(step))]);
  return [...operations].filter(
    ([slot, { workflow }]) => !workflow && !steps.includes(slot) && ours.has(homes.get(operationIn(slot))),
  );
}

/** Whether a run that was replaced or forgotten had this step's effect, for this same input. */
function wasDoneBefore({ items }: KeyRecords, step: string, fingerprint: string): boolean {
  const copies = items.flatMap((item) => asItWas(item) ?? []).filter(isOperationRecord);
  return copies.some((copy) => slotIn(copy) === step && copy.fingerprint === fingerprint && hadEffect(copy) !== 'no');
}

export function forecast(deployment: Deployment, records: KeyRecords, { part, record }: Listed): Forecast {
  const { operations } = records;
  const mayBeChild = record.state === 'unknown' || /^(OutcomeUnknown|OutputInvalid)$/.test(record.error?.name ?? '');
  const children = (mayBeChild ? childrenOf(deployment, records, part) : [])
    .filter(([, child]) => needsResolve(deployment, child))
    .map(([slot]) => slot);
  const blockers: string[] = [];
  let ended = false;
  const steps = part.steps.map((step): StepForecast => {
    if (ended) return { step, action: 'not reached' };
    const own = operations.get(step);
    const next = actionOf(deployment, own, fenceOf(record, step));
    const action = next === 'run' && wasDoneBefore(records, step, record.fingerprint) ? 'run again' : next;
    if (action !== 'skip') blockers.push(...children.splice(0));
    if (action === 'blocked') blockers.push(step);
    ended = blockers.length > 0 || (action === 'skip' && own?.outcome === 'declined');
    return { step, action: blockers.length > 0 ? 'blocked' : action };
  });
  return { steps, blockers };
}

/** Whether the step that moves the money will have its effect, or will only if an earlier attempt had none. */
export function moneyMoves({ part }: Pick<Listed, 'part'>, steps: StepForecast[]): Certainty {
  const action = steps.find(({ step }) => step === part.money?.step)?.action;
  if (action === 'run' || action === 'run again') return 'yes';
  return action === 'reconcile' || action === 'retry' || action === 'wait' ? 'perhaps' : 'no';
}

export interface Effects {
  /** The steps whose effect will happen a second time. */
  again: string[];
  /** Set if the step that moves money will run. `again` if it has moved this money before. */
  money?: { step: string; amount: string; again: boolean };
}

export function effectsOf({ part, record }: Listed, steps: StepForecast[]): Effects {
  const again = steps.filter(({ action }) => action === 'run again').map(({ step }) => step);
  const amount = amountOf(part, record);
  if (!part.money || !amount || moneyMoves({ part }, steps) === 'no') return { again };
  const { step } = part.money;
  return { again, money: { step, amount: formatAmount(amount), again: again.includes(step) } };
}

// Settles an outcome that only a person can find out.
import { InvokeCommand, LambdaClient } from '@aws-sdk/client-lambda';
import { canonicalJson } from '../contract/fingerprint.js';
import { isPlainObject } from '../contract/json.js';
import { compareFences, listOf, lists } from '../contract/keys.js';
import {
  endOfDoubt,
  isActive,
  isInDoubt,
  isOpen,
  type OperationRecord,
  type WorkflowRecord,
} from '../contract/records.js';
import type { CheckEvent, CheckReply } from '../contract/step-protocol.js';
import { retrying } from '../runtime/aws.js';
import { newToken, unchanged } from '../runtime/claim.js';
import { pin, STEP_GRACE_DAYS, unpin } from '../runtime/retention.js';
import { withinScope } from '../runtime/scope.js';
import { loadText, storeText } from '../runtime/values.js';
import { asSeen } from '../runtime/workflow-records.js';
import { checkReason } from './audit.js';
import { keepCopy, recordChange, recordResult } from './audit-writer.js';
import { commandLine } from './command-line.js';
import { type Deployment, partsOf } from './deployment.js';
import { Refused, WrongUsage } from './errors.js';
import { cacheLagSeconds, expiry, outwaitCaches } from './expiry.js';
import { forecast, isAtWork } from './forecast.js';
import { findKey, findOperation, isKept, type KeyRecords, operationIn, readKey, workflowsIn } from './key-records.js';
import { amountOf, formatAmount } from './money.js';
import { type RunView, viewOfRun } from './show.js';
import type { Controls } from './streams.js';

export interface ResolveRequest {
  key: string;
  /** A step, an operation, or a fan-out's child as `name#child`. */
  step: string;
  /** One of the two: its output as JSON text, or that it had no effect. */
  done?: string;
  notDone?: boolean;
  reason?: string;
}

export interface ResolvePlan {
  request: ResolveRequest;
  command: string;
  key: string;
  /** The record as it is. */
  now: RunView;
  /** Changes with each write to the record. */
  version: string;
  /** The output as the step's schema reads it. */
  output?: unknown;
  /** Set if no function holds that schema. */
  unchecked?: true;
  /** False if it is already so. */
  changes: boolean;
  warnings: string[];
}

export interface ResolveResult {
  /** What still needs resolving before a redrive can get further. */
  blockers: string[];
  /** Absent if the key has no workflow that is ready for it. */
  redrive?: string;
}

// Allows for a cold start.
const CHECK_MS = 30_000;
const NOT_DONE = { name: 'NotExecuted', message: 'An operator found that it had no effect.' };

const versionOf = ({ owner, seq }: OperationRecord): string => `${owner}.${seq}`;

function parseOutput(text: string): unknown {
  let output: unknown;
  try {
    output = JSON.parse(text);
  } catch (cause) {
    throw new WrongUsage(`--done takes the output as JSON (${(cause as Error).message}).`, { cause });
  }
  const numbers = text.replace(/"(?:[^"\\]|\\.)*"/g, '').match(/[\d.eE+-]+/g) ?? [];
  const inexact = numbers.find((digits) => /^-?\d+$/.test(digits) && !Number.isSafeInteger(Number(digits)));
  if (inexact) throw new WrongUsage(`The output's number ${inexact} would lose digits. Give it as text, in quotes.`);
  return output;
}

/** Only the operation's function holds its schema. */
async function checkOutput(deployment: Deployment, name: string, output: unknown): Promise<CheckReply> {
  const part = partsOf(deployment, 'function').find(({ operation }) => operation === name);
  if (!part) return { known: false };
  const event: CheckEvent = { onceflow: { checkOutputOf: name }, output };
  const command = new InvokeCommand({ FunctionName: part.functionName, Payload: JSON.stringify(event) });
  const client = new LambdaClient(deployment.clientConfig);
  const { FunctionError, Payload } = await withinScope({ retryUntil: Date.now() + 2 * CHECK_MS }, () =>
    retrying('Lambda', (limit) => client.send(command, limit), CHECK_MS),
  );
  // A function that takes other events, such as HTTP requests, has no answer to this one.
  const reply: Partial<CheckReply> = FunctionError ? {} : Object(JSON.parse(Payload?.transformToString() || '{}'));
  return { ...reply, known: reply.known === true };
}

function checkCertainlyNotDone(
  { store }: Deployment,
  { key, late }: KeyRecords,
  slot: string,
  record: OperationRecord,
): void {
  const label = `${slot}/${key}`;
  if (record.state === 'completed' || late.some((each) => each.slot === slot && compareFences(each, record) === 0)) {
    throw new Refused(`${label} did run: it returned a result. Give that with --done.`);
  }
  const { settleSeconds, clockSkewSeconds } = store.tunables;
  const endedAt = endOfDoubt(record);
  const leftMs = endedAt + ((record.settleSeconds ?? settleSeconds) + clockSkewSeconds) * 1000 - Date.now();
  if (leftMs > 0) {
    throw new Refused(
      `The request of ${label} may still land. Look again in ${Math.ceil(leftMs / 1000)} s, then resolve it.`,
    );
  }
}

/** Fields that the output shares with a workflow's input, but not their value. Often a slip of the keyboard. */
function differences({ workflows }: KeyRecords, output: unknown): string[] {
  if (!isPlainObject(output)) return [];
  return workflows
    .flatMap(({ input }) => Object.entries(Object(JSON.parse(input))))
    .filter(([name, value]) => Object.hasOwn(output, name) && canonicalJson(output[name]) !== canonicalJson(value))
    .map(
      ([name, value]) => `Its ${name} is ${JSON.stringify(output[name])}, and the input's is ${JSON.stringify(value)}.`,
    );
}

/** The step that moves money takes its amount from the outputs before it, and every plan shows the input's. */
function checkSameMoney(deployment: Deployment, records: KeyRecords, step: string, output: unknown): void {
  for (const { part, record } of workflowsIn(deployment, records)) {
    const { money, steps } = part;
    if (!money || !steps.slice(0, steps.indexOf(money.step)).includes(step)) continue;
    const [asked, given] = [amountOf(part, record), amountOf(part, { input: JSON.stringify(output ?? null) })];
    if (!asked || !given || formatAmount(asked) === formatAmount(given)) continue;
    throw new Refused(
      `That output would have ${money.step} move ${formatAmount(given)}, and the input has ${formatAmount(asked)}. ` +
        'Nothing was changed. To change the amount, forget the key and send it again.',
    );
  }
}

export async function planResolve(deployment: Deployment, request: ResolveRequest): Promise<ResolvePlan> {
  const { key: typed, step, ...options } = request;
  const { done, notDone = false, reason } = request;
  if ((done !== undefined) === notDone) throw new WrongUsage('Say what happened: --done OUTPUT or --not-done.');
  checkReason(reason);
  const given = done === undefined ? undefined : parseOutput(done);
  const records = await findKey(deployment, typed);
  const { key } = records;
  const record = findOperation(deployment, records, step);
  const label = `${step}/${key}`;
  if (isAtWork(deployment, record)) {
    const seconds = Math.ceil(
      ((record.leaseUntil as number) - Date.now()) / 1000 + deployment.store.tunables.clockSkewSeconds,
    );
    throw new Refused(`${label} is being run, under a claim that lasts ${seconds} s more. Nothing was changed.`);
  }
  if (records.workflows.some(({ state }) => state === 'forgetting')) throw new Refused(`${key} is being forgotten.`);

  const now = await viewOfRun(deployment, record);
  const command = commandLine(deployment, 'resolve', [key, step], options);
  const plan: ResolvePlan = { request, command, key, now, version: versionOf(record), changes: true, warnings: [] };
  const byOperator = record.settledBy === 'operator';
  if (notDone && byOperator && record.state === 'failed') return { ...plan, changes: false };
  if (!isInDoubt(record) && record.outcome !== 'invalid' && !byOperator) {
    throw new Refused(`${label} is ${now.state}, so there is nothing to resolve.`);
  }
  if (notDone) {
    checkCertainlyNotDone(deployment, records, step, record);
    return plan;
  }

  const { known, fault, output } = await checkOutput(deployment, operationIn(step), given);
  if (fault) throw new Refused(`That is no output of ${operationIn(step)}: ${fault}. Nothing was changed.`);
  plan.output = known ? output : given;
  checkSameMoney(deployment, records, step, plan.output);
  if (!known) plan.unchecked = true;
  if (byOperator && record.state === 'completed') {
    if ((await loadText(record.value)) === JSON.stringify(plan.output)) return { ...plan, changes: false };
    // An operator may correct a slip, but not while a later step may be using it, nor after the end.
    if (records.workflows.some((workflow) => isActive(workflow) || !isOpen(workflow))) {
      throw new Refused(`${label} was resolved with another output, and its workflow has gone on with that.`);
    }
    plan.warnings.push('This replaces the output that an operator gave before.');
  }
  if (!known) plan.warnings.push('No function could check this output. Its schema is applied when it is next read.');
  plan.warnings.push(...differences(records, plan.output));
  return plan;
}

export async function applyResolve(
  deployment: Deployment,
  plan: ResolvePlan,
  { signal }: Controls<never> = {},
): Promise<ResolveResult> {
  const { key, request } = plan;
  const { step, notDone, reason } = request;
  if (!plan.changes) return readyForRedrive(deployment, key, step);

  const records = await readKey(deployment, key);
  const seen = records.operations.get(step);
  const changed = new Refused(`${step}/${key} has changed since the plan was made. Nothing was changed.`);
  if (!seen || versionOf(seen) !== plan.version) throw changed;
  const summary = `Resolve ${step} of ${key} as ${notDone ? 'not done' : 'done'}.`;
  // An entry never expires, so it must not hold the output, which is a payload.
  const command = commandLine(deployment, 'resolve', [key, step], { done: notDone ? undefined : '…', notDone, reason });
  const entry = await recordChange(deployment, { action: 'resolve', summary, command, reason, keys: [key] });
  await keepCopy(deployment, entry, seen);

  const { store, env } = deployment;
  const owner = newToken();
  const listed = notDone && !seen.workflow;
  const ownDays = seen.retentionDays ?? 0;
  const settled: OperationRecord = {
    ...seen,
    ...(notDone
      ? { state: 'failed', error: NOT_DONE }
      : { state: 'completed', outcome: 'output', error: undefined, cacheSeconds: store.tunables.cacheSeconds }),
    value: notDone ? undefined : await storeText(store, { key, owner }, JSON.stringify(plan.output)),
    unchecked: plan.unchecked,
    ...{
      owner,
      seq: 0,
      settledBy: 'operator',
      updatedAt: Date.now(),
      leaseUntil: undefined,
      deadline: undefined,
      unknownSince: undefined,
    },
    list: listed ? listOf(env, lists.operations, key) : undefined,
    dueAt: listed ? Date.now() : undefined,
    ...expiry(Math.max(ownDays, store.tunables.retentionDays) + STEP_GRACE_DAYS, isKept(records)),
  };
  const written = await store.table.put(settled, unchanged(seen));
  if (!written.ok && written.current?.owner !== owner) {
    await recordResult(deployment, entry, { refused: changed.message });
    throw changed;
  }
  if (isKept(records)) {
    // Tells an open workflow that its ending has expiries to give back. That ending may have come meanwhile.
    await pin(store, key);
    await unpin(store, key);
  }
  if (seen.outcome === 'output') await outwaitCaches(cacheLagSeconds(deployment, [seen]), signal);
  const result = await readyForRedrive(deployment, key, step);
  await recordResult(deployment, entry);
  return result;
}

/** Marks the key's stopped workflows as failed once nothing blocks them. A redrive would take them even without. */
async function readyForRedrive(deployment: Deployment, key: string, slot: string): Promise<ResolveResult> {
  const records = await readKey(deployment, key);
  const result: ResolveResult = { blockers: [] };
  for (const listed of workflowsIn(deployment, records)) {
    const { record } = listed;
    if (record.state !== 'unknown' && record.state !== 'failed') continue;
    const { blockers } = forecast(deployment, records, listed);
    result.blockers.push(...blockers);
    if (blockers.length > 0) continue;
    result.redrive = commandLine(deployment, 'redrive', [key]);
    if (record.state === 'failed' && record.error?.name !== 'OutputInvalid') continue;
    const error = {
      name: 'Resolved',
      message: `An operator has resolved ${operationIn(slot)}. It is ready for a redrive.`,
    };
    await deployment.store.table.update<WorkflowRecord>(record, { state: 'failed', error }, asSeen(record));
  }
  return result;
}

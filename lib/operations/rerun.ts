// The next run of completed steps, on purpose. It is one conditional write, after which the sweep would finish it.
import { compareFences, type Fence } from '../contract/keys.js';
import { fenceOf, isInDoubt, type WorkflowRecord } from '../contract/records.js';
import { NO_FAILURE, prepareRestart } from '../runtime/workflow-records.js';
import { type AuditEntry, auditOfKey, checkReason } from './audit.js';
import { recordChange, recordResult } from './audit-writer.js';
import { commandLine } from './command-line.js';
import type { Deployment } from './deployment.js';
import { Refused, WrongUsage } from './errors.js';
import { checkStep, type Listed, standingOf } from './filter.js';
import { childrenOf, type Effects, effectsOf, forecast, isAtWork, type StepForecast } from './forecast.js';
import { findKey, type KeyRecords, readKey, workflowsIn } from './key-records.js';
import { launcherOf } from './launcher.js';
import { noteRestart } from './replays.js';
import type { Controls } from './streams.js';
import { awaitEnding, type Ending } from './watch.js';

export interface RerunRequest {
  key: string;
  /** One of the two. */
  from?: string;
  only?: string;
  reason: string;
  workflow?: string;
  wait?: boolean;
}

export interface RerunPlan extends Effects {
  request: RerunRequest;
  command: string;
  key: string;
  workflow: string;
  /** The new run of each step that is raised. */
  runs: Record<string, Fence>;
  steps: StepForecast[];
  /** The same request, which took effect before its command was interrupted. Nothing is raised again. */
  resumes?: AuditEntry;
}

export interface RerunResult {
  /** False if an earlier command had raised the runs. */
  raised: boolean;
  /** With `wait`, unless that was interrupted. */
  ending?: Ending;
}

type Intent = { workflow: string; step: string; only: boolean; createdAt: number; runs: Record<string, Fence> };

function workflowWith(deployment: Deployment, records: KeyRecords, step: string, name?: string): Listed {
  checkStep(deployment, step, name);
  const [listed, other] = workflowsIn(deployment, records, name).filter(
    ({ part, record }) => part.steps.includes(step) && record.state !== 'forgotten',
  );
  if (!listed) throw new Refused(`${records.key} has no workflow with the step ${step}.`);
  if (other) throw new WrongUsage(`${records.key} has several workflows with the step ${step}. Give --workflow.`);
  return listed;
}

function tookEffect({ runs, createdAt }: Intent, record: WorkflowRecord): boolean {
  const reached = ([step, fence]: [string, Fence]): boolean => compareFences(fenceOf(record, step), fence) >= 0;
  return createdAt === record.createdAt && Object.entries(runs).every(reached);
}

/** The runs to raise. Throws where a rerun could have an effect that its plan cannot foresee. */
function runsToRaise(deployment: Deployment, records: KeyRecords, listed: Listed, chosen: string[]): Intent['runs'] {
  const { part, record } = listed;
  const { key, operations } = records;
  const refuse = (why: string, advice: string): never => {
    throw new Refused(`${why} Nothing was changed. ${advice}`);
  };
  const redrive = `Finish it first: ${commandLine(deployment, 'redrive', [key])}`;
  const show = `See: ${commandLine(deployment, 'show', [key])}`;
  if (record.state === 'forgetting') refuse(`${key} is being forgotten.`, show);
  if (standingOf(deployment, record) === 'running') refuse(`${key} is still running.`, 'Try again when it has ended.');
  if (record.rerun) refuse(`An earlier rerun of ${key} is still open.`, redrive);
  const steps = [...operations].filter(([slot]) => part.steps.includes(slot));
  for (const [slot, own] of [...steps, ...childrenOf(deployment, records, part)]) {
    if (isAtWork(deployment, own)) refuse(`${slot}/${key} is being run.`, 'Try again when it has ended.');
    if (isInDoubt(own) && (own.workflow || own.onUnknown !== 'retry')) {
      refuse(`The outcome of ${slot}/${key} is unknown.`, show);
    }
  }

  // The workflow's own record tells how far it once came, even if a step's record has gone since.
  const last = record.state === 'completed' ? part.steps.length : part.steps.indexOf(record.step ?? '');
  const passed = part.steps.slice(0, Math.max(last, part.steps.indexOf(chosen[0] as string)));
  const runs: Intent['runs'] = {};
  for (const step of part.steps) {
    const [own, fence] = [operations.get(step), fenceOf(record, step)];
    const completed = own?.state === 'completed' && compareFences(own, fence) === 0;
    const expired = !own && part.steps.indexOf(step) < last;
    if (!chosen.includes(step)) {
      if (!completed && passed.includes(step)) refuse(`${step}/${key} has no result, so it cannot be skipped.`, show);
    } else if (completed || expired) {
      runs[step] = { ...fence, run: fence.run + 1 };
    }
  }
  if (Object.keys(runs).length === 0) refuse(`${chosen[0]}/${key} has not completed, so it needs no rerun.`, redrive);
  return runs;
}

async function work(
  deployment: Deployment,
  records: KeyRecords,
  request: RerunRequest,
): Promise<{ plan: RerunPlan; listed: Listed; intent: Intent }> {
  const { key: _typed, ...options } = request;
  const { key } = records;
  const [step, only] = [(request.only ?? request.from) as string, request.only !== undefined];
  const listed = workflowWith(deployment, records, step, request.workflow);
  const { part, record } = listed;

  const same = (await auditOfKey(deployment, key)).filter(({ action, reason, intent }) => {
    const asked = action === 'rerun' && reason === request.reason && intent?.step === step && intent.only === only;
    return asked && intent.workflow === part.name && tookEffect(intent as Intent, record);
  });
  const finished = same.find(({ finishedAt }) => finishedAt !== undefined);
  if (finished) {
    throw new Refused(
      `This rerun was already made at ${new Date(finished.at).toISOString()} by ${finished.by}, and the workflow is ` +
        `${record.state}. Nothing was changed. To run it once more, give another --reason.`,
    );
  }
  const [resumes] = same;
  const chosen = only ? [step] : part.steps.slice(part.steps.indexOf(step));
  const runs = resumes ? (resumes.intent as Intent).runs : runsToRaise(deployment, records, listed, chosen);
  const raised = { part, record: resumes ? record : { ...record, fences: { ...record.fences, ...runs } } };
  const { steps, blockers } = forecast(deployment, records, raised);
  if (!resumes && (blockers.length > 0 || steps.some((each) => each.step === step && each.action === 'not reached'))) {
    throw new Refused(`${key} would stop before it has run ${step}. See: ${commandLine(deployment, 'show', [key])}`);
  }
  // A raised step without a record has had its effect: the record has only expired.
  const expired = (name: string): boolean => Object.hasOwn(runs, name) && !records.operations.has(name);
  for (const each of steps) if (!resumes && expired(each.step)) each.action = 'run again';
  const command = commandLine(deployment, 'rerun', [key], options);
  return {
    plan: { request, command, key, workflow: part.name, runs, steps, resumes, ...effectsOf(listed, steps) },
    listed,
    intent: { workflow: part.name, step, only, createdAt: record.createdAt, runs },
  };
}

export async function planRerun(deployment: Deployment, request: RerunRequest): Promise<RerunPlan> {
  if ((request.from === undefined) === (request.only === undefined)) {
    throw new WrongUsage('Say which steps: --from STEP or --only STEP.');
  }
  checkReason(request.reason, { required: true });
  return (await work(deployment, await findKey(deployment, request.key), request)).plan;
}

export async function applyRerun(
  deployment: Deployment,
  shown: RerunPlan,
  { signal }: Controls<never> = {},
): Promise<RerunResult> {
  const { request, key, command } = shown;
  const { plan, listed, intent } = await work(deployment, await readKey(deployment, key), request);
  const changed = new Refused(
    `${key} has changed since the plan was made. Nothing was changed. Run the command again.`,
  );
  const gist = ({ runs, steps }: RerunPlan): string => JSON.stringify([runs, steps]);
  if (!plan.resumes && gist(plan) !== gist(shown)) throw changed;

  let { record } = listed;
  let entry = plan.resumes;
  if (!entry) {
    signal?.throwIfAborted();
    const rerun = Object.keys(plan.runs);
    const summary = `Run ${rerun.join(', ')} of ${key} again.`;
    entry = await recordChange(deployment, {
      action: 'rerun',
      summary,
      command,
      reason: request.reason,
      keys: [key],
      intent,
    });
    const fences = { ...record.fences, ...plan.runs };
    const written = await prepareRestart(deployment.store, record, {
      ...NO_FAILURE,
      ...noteRestart(record),
      fences,
      rerun,
    });
    // A rival that raised the same runs has done what was asked.
    if (!written.ok && !(written.current && tookEffect(intent, written.current))) {
      // Without its intent, no later command takes this entry for one that had its effect.
      await recordResult(deployment, { ...entry, intent: undefined }, { refused: changed.message });
      throw changed;
    }
    record = written.ok ? written.item : (written.current as WorkflowRecord);
  }
  if (record.state === 'starting') await launcherOf(deployment)(listed.part, record);
  const result = {
    raised: !plan.resumes,
    ending: request.wait ? await awaitEnding(deployment, record, signal) : undefined,
  };
  if (!signal?.aborted) await recordResult(deployment, entry, result);
  return result;
}

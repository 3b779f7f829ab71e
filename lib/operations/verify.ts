// Holds the records against a downstream system's own ledger, run by run. A rerun or a forget is a run of its own,
// so the effects that were asked for a second time are no finding.
import { encodeKey } from '../contract/keys.js';
import { DAY_MS } from '../contract/records.js';
import type { Deployment } from './deployment.js';
import { assign, differencesOf, type Effect, Span } from './effects.js';
import { checkOperation, workflowsOf } from './filter.js';
import { type RecordedRun, recordedRuns } from './recorded-runs.js';
import type { Controls } from './streams.js';

export type { Effect };

export interface VerifyRequest {
  /** The steps that the ledger covers. Default: those that it names, and each that moves money. */
  steps?: string[];
  /** The time that the ledger covers. What was done later than `until` cannot be missing from it. */
  since?: string;
  until?: string;
}

export interface Finding {
  /** `unsettled` is no fault: a run that is under way, in doubt or older than the ledger, with what that says of it. */
  kind: 'doubled' | 'missing' | 'different' | 'unsettled';
  key: string;
  step: string;
  /** The ledger's ids. */
  ids: string[];
  detail: string;
}

export interface Verification extends Record<Finding['kind'], Finding[]> {
  clean: boolean;
  steps: string[];
  /** Lines of the ledger that were checked, and those that agree with a record. */
  effects: number;
  matched: number;
  /** Of those, the effects of runs that a rerun or a forget has since replaced. */
  replaced: number;
  /** Lines older than their key's records, whose own have expired or given way to a repeat. */
  expired: number;
}

/** The ledger by key, in its stored form. It is all that is held in memory: the records pass by a key at a time. */
async function readLedger(
  ledger: AsyncIterable<Effect> | Iterable<Effect>,
  steps?: string[],
): Promise<{ byKey: Map<string, Effect[]>; named: Set<string>; earliest: number }> {
  const [byKey, named] = [new Map<string, Effect[]>(), new Set<string>()];
  let earliest = Infinity;
  for await (const effect of ledger) {
    named.add(effect.step);
    earliest = Math.min(earliest, effect.at ?? Infinity);
    if (steps && !steps.includes(effect.step)) continue;
    const key = encodeKey(effect.key);
    if (!byKey.get(key)?.push(effect)) byKey.set(key, [effect]);
  }
  return { byKey, named, earliest };
}

export async function verify(
  deployment: Deployment,
  ledger: () => AsyncIterable<Effect> | Promise<Iterable<Effect>>,
  request: VerifyRequest = {},
  controls: Controls<{ scanned: number }> = {},
): Promise<Verification> {
  const span = new Span(request);
  // The ledger is read first, so each of its effects has a claim by the time that the records are read.
  const asOf = Math.min(span.to, Date.now());
  const { byKey, named, earliest } = await readLedger(await ledger(), request.steps);
  const coveredFrom = Math.min(span.from, earliest);
  const moving = workflowsOf(deployment).flatMap(({ money }) => money?.step ?? []);
  const steps = new Set(request.steps ?? [...named, ...moving]);
  const counts = { effects: 0, matched: 0, replaced: 0, expired: 0 };
  const found = { doubled: [], missing: [], different: [], unsettled: [] };
  const result: Verification = { clean: true, steps: [...steps], ...counts, ...found };

  // Only its records tell an operation's own retention. A workflow's steps, and all copies, have at least the store's.
  const { retentionDays } = deployment.store.tunables;
  const inWorkflows = workflowsOf(deployment).flatMap((part) => part.steps);
  const ownDays = new Map<string, number>();
  const daysOf = (step: string): number => ownDays.get(step) ?? retentionDays;

  function compare(key: string, step: string, runs: RecordedRun[], ofKey: Effect[]): void {
    const report = (kind: Finding['kind'], effects: Effect[], detail: string): void => {
      result[kind].push({ kind, key, step, ids: effects.flatMap(({ id }) => id ?? []), detail });
    };
    const ofStep = ofKey.filter((effect) => effect.step === step);
    const { owned, strays, outlived } = assign(runs, ofStep, span, daysOf(step) * DAY_MS);
    result.effects += ofStep.filter(span.holds).length;
    // An id can only be looked for among the earlier step's effects if the ledger has that step, for all time.
    const ids = span.from === 0 && hasStepBefore(deployment, steps, step) && new Set(ofKey.map(({ id }) => id));
    for (const [run, effects] of owned) {
      const [effect] = effects;
      if (effect ? !effects.some(span.holds) : !span.meets(run)) continue;
      const differences = effect ? differencesOf(run, effect) : [];
      if (effect?.after && ids && !ids.has(effect.after)) {
        differences.push(`It follows ${effect.after}, which is no effect of this key.`);
      }
      if (effects.length > 1) report('doubled', effects, `Run ${run.run} is in the ledger ${effects.length} times.`);
      else if (differences.length > 0) report('different', effects, differences.join(' '));
      else if (run.effect === 'perhaps' && !run.earlier) {
        report('unsettled', effects, `Its outcome is not recorded. The ledger ${effect ? 'has' : 'does not have'} it.`);
      } else if (effect) {
        result.matched++;
        if (run.earlier) result.replaced++;
      } else if (run.effect === 'yes' && run.startedAt < coveredFrom) {
        report('unsettled', [], `Run ${run.run} is recorded as done. It is not in the ledger, and began before it.`);
      } else if (run.effect === 'yes' && run.updatedAt <= asOf) {
        report('missing', [], `Run ${run.run} is recorded as done, and is not in the ledger.`);
      }
    }
    for (const effect of outlived.filter(span.holds)) {
      if (effect.at !== undefined || effect.reference) result.expired++;
      else
        report('unsettled', [effect], 'It may be an earlier repeat. The ledger gives no time or reference to tell by.');
    }
    for (const stray of strays.filter(span.holds)) {
      if (ofStep.length > 1) report('doubled', [stray], 'No run accounts for it, and the key has another.');
      else report('different', [stray], 'The ledger has it, and no record does.');
    }
  }

  for await (const runs of recordedRuns(deployment, steps, controls)) {
    const key = runs[0]?.key;
    if (key === undefined) continue;
    for (const { step, retentionDays: days = Infinity } of runs) {
      if (!inWorkflows.includes(step)) ownDays.set(step, Math.min(days, daysOf(step)));
    }
    const [ofKey, recorded] = [byKey.get(key) ?? [], new Set(runs.map(({ step }) => step))];
    for (const step of recorded) {
      compare(
        key,
        step,
        runs.filter((run) => run.step === step),
        ofKey,
      );
      named.add(step);
    }
    const left = ofKey.filter(({ step }) => !recorded.has(step));
    if (left.length > 0) byKey.set(key, left);
    else byKey.delete(key);
  }
  // A mistyped step would be clean, for want of anything to compare.
  for (const step of steps) checkOperation(deployment, step, named);
  for (const [key, left] of byKey) {
    for (const step of new Set(left.map((effect) => effect.step))) compare(key, step, [], left);
  }
  result.clean = result.doubled.length + result.missing.length + result.different.length === 0;
  return result;
}

const hasStepBefore = (deployment: Deployment, covered: ReadonlySet<string>, step: string): boolean =>
  workflowsOf(deployment).some(({ steps }) => covered.has(steps[steps.indexOf(step) - 1] ?? ''));

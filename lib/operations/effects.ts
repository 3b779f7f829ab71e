// Which recorded run each line of a ledger belongs to, and how the two differ.
import { type Filter, timeSpan } from './filter.js';
import { formatAmount } from './money.js';
import type { RecordedRun } from './recorded-runs.js';

/** One line of a ledger. Each optional field that it has is checked. */
export interface Effect {
  /** The step that had it. */
  step: string;
  /** The business key, as the business knows it. */
  key: string;
  /** The downstream system's own id, which the step's output is expected to hold. */
  id?: string;
  /** The `downstreamKey` that it was sent with. */
  reference?: string;
  amountMinor?: number;
  currency?: string;
  /** The id of an earlier effect of the same key. */
  after?: string | null;
  at?: number;
}

// A ledger's time may be rounded down to the second, and its clock be another second behind.
const LEDGER_SLACK_MS = 2000;

const holdsId = ({ output }: RecordedRun, id: string): boolean =>
  output !== undefined &&
  (output.includes(JSON.stringify(id)) || (/^\d+$/.test(id) && new RegExp(`\\b${id}\\b`).test(output)));

export class Span {
  readonly from: number;
  readonly to: number;

  constructor(request: Pick<Filter, 'since' | 'until'>) {
    ({ from: this.from, to: this.to } = timeSpan(request));
  }

  readonly holds = ({ at = this.from }: Effect): boolean => at >= this.from && at <= this.to;

  /** A run lasts from its first attempt to its last, which a redrive may make days later. */
  readonly meets = ({ startedAt, updatedAt }: RecordedRun): boolean => updatedAt >= this.from && startedAt <= this.to;
}

export interface Assignment {
  owned: Map<RecordedRun, Effect[]>;
  /** No run accounts for them, though one should. */
  strays: Effect[];
  /** No run accounts for them, and theirs may have expired or given way to a repeat. */
  outlived: Effect[];
}

/**
 * Gives each effect of one key and step to its run: by reference, else by the id in an output, else to the likeliest
 * that lacks one. A record that is older than `retentionMs` may be gone.
 */
export function assign(runs: RecordedRun[], effects: Effect[], span: Span, retentionMs: number): Assignment {
  const owned = new Map(runs.map((run) => [run, [] as Effect[]]));
  const references = new Map(runs.map((run) => [run.reference, run]));
  const byReference = ({ reference = '' }: Effect): RecordedRun | undefined => references.get(reference);
  const byId = ({ id }: Effect): RecordedRun | undefined => (id ? runs.find((run) => holdsId(run, id)) : undefined);
  const give = (left: Effect[], runOf: (effect: Effect) => RecordedRun | undefined): Effect[] =>
    left.filter((effect) => !owned.get(runOf(effect) as RecordedRun)?.push(effect));
  const lacking = (effect: RecordedRun['effect'], fits = (_: RecordedRun) => true): RecordedRun | undefined =>
    runs.find((run) => run.effect === effect && owned.get(run)?.length === 0 && fits(run));
  const agreeing = (effect: Effect): RecordedRun | undefined =>
    lacking('yes', (run) => span.meets(run) === span.holds(effect) && differencesOf(run, effect).length === 0);

  // The ledger's clock may be behind. An effect that is certainly the run's own shows by how much.
  const beginningOf = (run: RecordedRun): number =>
    effects.reduce(
      (earliest, effect) => (byId(effect) === run ? Math.min(earliest, effect.at ?? Infinity) : earliest),
      run.startedAt,
    ) - LEDGER_SLACK_MS;
  // Records go oldest first, so none can be lacking for what came after a run that is still recorded.
  const byAge = runs.toSorted((a, b) => a.startedAt - b.startedAt);
  const [first, lastRepeat] = [byAge[0], byAge.findLast((run) => run.repeats)];
  const edge = lastRepeat ?? first;
  const began = edge ? beginningOf(edge) : Infinity;
  const mayBeOutlived = (effect: Effect): boolean => {
    if (lastRepeat) {
      const before = effect.reference ? lastRepeat.startedAt : began;
      return (effect.at ?? -Infinity) < before && !byReference(effect) && !byId(effect);
    }
    // One and the same run begins anew only once its record has had its whole retention.
    const before = first?.follows && !byReference(effect) ? began : (first?.startedAt ?? Infinity) - retentionMs;
    return (effect.at ?? Infinity) < Math.min(Date.now() - retentionMs, before);
  };

  let left = effects.filter((effect) => !mayBeOutlived(effect));
  for (const runOf of [byReference, byId, agreeing]) left = give(left, runOf);
  left = give(left, ({ reference }) => lacking('yes') ?? (reference ? undefined : lacking('perhaps')));
  // The ledger's clock may be behind, and a downstream system may have answered a new run with an old effect.
  let old = effects.filter(mayBeOutlived).sort((a, b) => (b.at ?? 0) - (a.at ?? 0));
  old = give(old, (effect) => lacking('yes', (run) => run === byId(effect)));
  const isEarlierRepeat = ({ at }: Effect): boolean => !!lastRepeat && at !== undefined;
  old = give(old, (effect) => (isEarlierRepeat(effect) ? undefined : agreeing(effect)));
  old = give(old, (effect) => lacking('yes', (run) => run === byReference(effect)));
  // Each repeat has a reference of its own, so a second effect under one is no repeat.
  const oneOf = new Map(old.map((effect) => [effect.reference, effect]));
  const isSecond = (effect: Effect): boolean =>
    !!lastRepeat && !!effect.reference && oneOf.get(effect.reference) !== effect;
  return { owned, strays: [...left, ...old.filter(isSecond)], outlived: old.filter((effect) => !isSecond(effect)) };
}

export function differencesOf(run: RecordedRun, effect: Effect): string[] {
  const { amount } = run;
  const { id, reference, amountMinor = amount?.amountMinor, currency = amount?.currency } = effect;
  const theirs = { amountMinor: amountMinor ?? 0, currency: currency?.toUpperCase() ?? '' };
  const sameAmount = !amount || (theirs.amountMinor === amount.amountMinor && theirs.currency === amount.currency);
  return [
    run.effect === 'no' && 'Its record says that it had no effect.',
    !sameAmount && `The ledger has ${formatAmount(theirs)}, and the record ${formatAmount(amount)}.`,
    id && run.output !== undefined && !holdsId(run, id) && "The step's output does not hold the ledger's id.",
    reference && reference !== run.reference && 'The ledger has another reference.',
  ].filter((difference) => typeof difference === 'string' && difference !== '') as string[];
}

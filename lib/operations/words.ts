// How the command line and the console put results into words. It also runs in a browser.
import type { Origin } from '../contract/records.js';
import type { AuditEntry } from './audit.js';
import type { Effects } from './forecast.js';
import type { Sum } from './money.js';
import type { RedriveGroup, RedrivePlan } from './redrive-plan.js';
import type { Finding, Verification } from './verify.js';

export { printable, printableLines } from './printable.js';

export const number = (value: number): string => String(value).replace(/\B(?=(\d{3})+$)/g, ',');

export const counted = (count: number, one: string, many = `${one}s`): string =>
  `${number(count)} ${count === 1 ? one : many}`;

/** `3 new, 1 rejected`, without the zeros. */
export const tally = (counts: Record<string, number>): string =>
  Object.entries(counts)
    .flatMap(([name, count]) => (count > 0 ? `${number(count)} ${name}` : []))
    .join(', ');

export const time = (at: number): string => `${new Date(at).toISOString().slice(0, 19)}Z`;

export function age(at: number): string {
  const seconds = Math.max(0, Math.round((Date.now() - at) / 1000));
  if (seconds < 120) return `${seconds} s`;
  if (seconds < 7200) return `${Math.round(seconds / 60)} min`;
  return seconds < 172_800 ? `${Math.round(seconds / 3600)} h` : `${Math.round(seconds / 86_400)} d`;
}

export const money = (sums: Sum[]): string => sums.map(({ text }) => text).join(' + ');

export const clipped = (text: string, length: number): string =>
  text.length > length ? `${text.slice(0, length).toWellFormed()}…` : text;

export function originText(origin: Origin): string {
  if (origin.kind === 'file') return `${origin.file}, line ${origin.line}`;
  if (origin.kind === 'manual') return 'started by hand';
  return `a request by ${origin.caller}${origin.idempotencyKey ? `, Idempotency-Key ${origin.idempotencyKey}` : ''}`;
}

export function moneyText({ moves, mayMove }: Pick<RedriveGroup, 'moves' | 'mayMove'>): string {
  const sure = moves.length > 0 && `${money(moves)} will move.`;
  const unsure = mayMove.length > 0 && `Up to ${money(mayMove)} will move where an earlier attempt had no effect.`;
  return [sure, unsure].filter(Boolean).join(' ');
}

export function rerunMoneyText({ money }: Pick<Effects, 'money'>): string {
  if (!money) return 'No money will move.';
  const subject = `The ${money.step} of ${money.amount}`;
  return money.again
    ? `${subject} will be made again. The earlier one is not undone.`
    : `${subject} will be tried. No earlier run has moved this money.`;
}

export function outcomeOf({ finishedAt, result }: AuditEntry): string {
  if (finishedAt === undefined) return 'not seen to end';
  return Object.entries(result ?? {})
    .flatMap(([name, value]) => (value === true ? name : value ? `${name} ${value}` : []))
    .join(', ');
}

/** Sentences, each empty if there is nothing to say. */
export function redriveSummary(plan: RedrivePlan): Record<'summary' | 'leftAlone' | 'moneyMoved', string> {
  const { groups, restartable, blocked, running, request } = plan;
  const left = tally({ blocked, 'still running': running });
  const limited = request.limit !== undefined && request.limit < restartable;
  const how = `${limited ? `${number(request.limit as number)} of ` : ''}${counted(restartable, 'workflow')}`;
  const canary = request.canary && request.canary < restartable ? `, ${number(request.canary)} of them first` : '';
  const hasMoney = restartable > 0 && groups.some(({ sums }) => sums.length > 0);
  return {
    summary: restartable > 0 ? `Restart ${how}${canary}.` : 'There is nothing to restart.',
    leftAlone: left && `Left alone: ${left}.`,
    moneyMoved: hasMoney ? `${limited ? 'For all of them: ' : ''}${moneyText(plan) || 'No money will move.'}` : '',
  };
}

export function checkedText({
  effects,
  steps,
  matched,
  replaced,
  expired,
}: Omit<Verification, Finding['kind']>): string {
  return [
    `Checked ${counted(effects, 'effect')} of ${steps.join(', ')}: ${number(matched)} agree with the records`,
    replaced > 0 ? `, ${number(replaced)} of them from before a rerun or a forget` : '',
    expired > 0 ? `; ${number(expired)} are older than the records` : '',
    '.',
  ].join('');
}

export const ONCE_AN_HOUR =
  'DynamoDB takes up to an hour to apply a switch, refuses another in that time, and may go on deleting for about ' +
  '30 minutes after a pause. A hold works at once.';

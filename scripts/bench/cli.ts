// Times each command against the local runtime, and those whose work grows at two sizes.
import { number } from '../../lib/operations/words.js';
import { makePayments, toCsv } from '../support/payments.js';
import { range, Stage } from './cli-stage.js';
import { type Trial, timeOf } from './cli-timer.js';
import { type Findings, sized } from './figures.js';

const RUNS = 5;
const GROWING_RUNS = 3;
const OPEN_PAYMENTS = 20;

/** In an order in which each finds what it needs. */
function everyCommand(stage: Stage): Trial[] {
  const { app, driver } = stage;
  const first = (command: string) => () => app.cli(...command.split(' '), '--yes');
  const harmless = JSON.stringify({ Event: 's3:TestEvent' });
  return [
    { command: '--help', prints: 'Usage' },
    { command: 'check paid.csv', prints: '1 payment' },
    { command: 'status', prints: `${OPEN_PAYMENTS} failed` },
    { command: 'show paid-1', prints: 'completed' },
    { command: 'files', prints: 'paid.csv' },
    { command: 'verify --step charge', prints: 'Clean' },
    { command: 'redrive --dry-run', prints: `Restart ${OPEN_PAYMENTS} workflows` },
    { command: 'dlq list', prints: 'no dead letters' },
    { command: 'dlq redrive --yes', prints: 'Sent 1', before: () => stage.addDeadLetters([1], harmless), once: true },
    { command: 'hold paid-1 --yes', prints: 'Held 1', before: first('release paid-1') },
    { command: 'release paid-1 --yes', prints: 'Released 1', before: first('hold paid-1') },
    { command: 'resolve open-1 charge --not-done --yes', prints: 'Resolved.', before: () => stage.addDoubt() },
    { command: 'rerun paid-1 --only receipt --reason {n} --yes --wait', prints: 'completed' },
    { command: 'forget paid-1 --dry-run', prints: 'Forget paid-1' },
    { command: 'forget open-1 --yes', prints: 'Forgotten.', once: true },
    { command: 'cleanup pause --yes', prints: 'Pause cleanup', before: first('cleanup resume') },
    { command: 'cleanup resume --yes', prints: 'Resume cleanup', before: first('cleanup pause') },
    { command: 'cleanup status', prints: 'is on' },
    { command: 'audit', prints: 'Resume cleanup' },
    { command: 'sandbox fault receipt down', prints: 'down' },
    { command: 'sandbox heal', prints: 'healed' },
    { command: 'sandbox ledger', prints: 'paid-1' },
    { command: 'upload paid.csv', prints: 'Uploaded', before: () => driver.drained() },
    { command: 'console --json', prints: '"url"', serves: true },
    { command: 'local --json', prints: '"env"', serves: true, once: true },
    { command: 'demo --json', prints: '"ok":true', once: true },
  ];
}

interface Growth {
  of: string;
  /** The smaller size. The other is ten times that. */
  size: number;
  /** Brings the app from one size to the next, and gives what to time there. */
  grow(stage: Stage, added: number[], size: number): Promise<Trial[]>;
}

const FINISHED: Growth = {
  of: 'finished payments',
  size: 1000,
  async grow(stage, added, size) {
    await stage.copy('paid', added);
    const charge = (await stage.driver.ledger()).entries.find(({ kind }) => kind === 'charge');
    const keys = ['paid-1', ...range(1, size).map((n) => `paid-copy-${n}`)];
    const lines = keys.map((key) => `charge,${key},${charge?.id},${charge?.amountMinor},EUR\n`);
    await stage.write('ledger.csv', `kind,key,id,amountMinor,currency\n${lines.join('')}`);
    return [
      { command: 'status', prints: '1 failed' },
      { command: 'show paid-1', prints: 'completed' },
      { command: 'verify --ledger ledger.csv', prints: `${number(size)} agree`, once: true },
    ];
  },
};

const FAILED: Growth = {
  of: 'failed payments',
  size: 200,
  async grow(stage, added, size) {
    await stage.copy('open', added);
    return [
      { command: 'status', prints: `${number(size)} failed` },
      { command: 'redrive --dry-run', prints: `Restart ${number(size)} workflow`, once: true },
      { command: 'hold --all --yes', prints: `Held ${number(size)} key`, once: true },
      { command: 'release --all --yes', prints: `Released ${number(size)} key`, once: true },
    ];
  },
};

const CHANGES: Growth = {
  of: 'audit entries',
  size: 1000,
  async grow(stage, added) {
    await stage.addChanges(added);
    return [
      { command: 'audit', prints: 'Hold paid-1' },
      { command: 'audit --csv', prints: 'Hold paid-1' },
    ];
  },
};

const DEAD_LETTERS: Growth = {
  of: 'dead letters',
  size: 200,
  async grow(stage, added, size) {
    await stage.addDeadLetters(added[0] === 1 ? [0, ...added] : added);
    return [
      { command: 'dlq list', prints: new RegExp(`\\b[1-9]\\d* of ${number(size)} dead`), once: true },
      { command: 'dlq list --limit 10000', prints: `${number(size)} of ${number(size)} dead`, once: true },
    ];
  },
};

const ROWS: Growth = {
  of: 'rows',
  size: 10_000,
  async grow(stage, _, size) {
    const payments = makePayments(size);
    const rejects = [...makePayments(1, 'paid'), ...payments.map((payment) => ({ ...payment, currency: 'none' }))];
    await stage.write('good.csv', toCsv(payments));
    await stage.write('rejects.csv', toCsv(rejects));
    // The pipeline refuses it at its header, and so takes no time from the next run.
    await stage.write('sent.csv', toCsv(payments).replace('amount', 'other'));
    return [
      { command: 'check good.csv', prints: `${number(size)} payments` },
      { command: 'upload sent.csv', prints: 'Uploaded', before: () => stage.driver.drained() },
      { command: 'upload rejects.csv --wait', prints: `${number(size)} rejected`, code: 1, once: true },
      { command: 'files rejects.csv --csv', prints: `\n${size + 2},rejected` },
    ];
  },
};

const UPLOADS: Growth = {
  of: 'uploads',
  size: 10,
  async grow(stage, added) {
    // The stage begins with two.
    for (const n of added.filter((each) => each > 1))
      await stage.driver.upload(makePayments(1, 'paid'), `again-${n}.csv`);
    await stage.driver.drained();
    return [{ command: 'files', prints: '.csv' }];
  },
};

/** The workflows really run here, so most of the time is theirs. */
const INCIDENT: Growth = {
  of: 'payments that run',
  size: 30,
  async grow(stage, _, size) {
    const prefix = `run${size}`;
    await stage.write('incident.csv', toCsv(makePayments(size, prefix)));
    await stage.driver.fault('charge', 'down', { prefix });
    const heal = (): Promise<void> => stage.driver.heal(undefined, { prefix });
    const ended = (how: string): string => `${number(size)} ${how}`;
    return [
      { command: 'upload incident.csv --wait', prints: ended('failed'), code: 1, once: true },
      { command: 'redrive --file incident.csv --wait --yes', prints: ended('completed'), before: heal, once: true },
    ];
  },
};

async function atTwoSizes(stage: Stage, { of, size: least, grow }: Growth): Promise<object[]> {
  const [small, large] = [sized(least), 10 * sized(least)];
  const timings = async (from: number, size: number) => {
    const all = [];
    for (const trial of await grow(stage, range(from, size), size)) {
      all.push({ command: trial.command, ...(await timeOf(stage.app, stage.folder, trial, sized(GROWING_RUNS))) });
    }
    return all;
  };
  const [few, many] = [await timings(1, small), await timings(small, large)];
  return few.map(({ command, medianMs, minMs, peakMegabytes, requests }, index) => ({
    command: `\`${command}\``,
    with: `${number(small)} and ${number(large)} ${of}`,
    runs: minMs === undefined ? 1 : sized(GROWING_RUNS),
    smallMs: medianMs,
    largeMs: many[index]?.medianMs,
    smallMegabytes: peakMegabytes,
    largeMegabytes: many[index]?.peakMegabytes,
    smallRequests: requests,
    largeRequests: many[index]?.requests,
  }));
}

export async function benchmarkCli(): Promise<Findings> {
  const [commands, growing]: [object[], object[]] = [[], []];
  await Stage.with(async (stage) => {
    await stage.pay(OPEN_PAYMENTS - 1, 'open-more');
    for (const trial of everyCommand(stage)) {
      const command = `\`${trial.command.replace('{n}', 'R')}\`${trial.serves ? ', until it is ready' : ''}`;
      commands.push({ command, ...(await timeOf(stage.app, stage.folder, trial, sized(RUNS))) });
    }
  });
  for (const growths of [
    [UPLOADS, ROWS, INCIDENT],
    [FINISHED, FAILED, CHANGES, DEAD_LETTERS],
  ]) {
    await Stage.with(async (stage) => {
      for (const growth of growths) growing.push(...(await atTwoSizes(stage, growth)));
    });
  }
  return {
    listings: [
      { title: 'Each command, as a process of its own', rows: commands },
      { title: 'Commands whose work grows, at two sizes', rows: growing },
    ],
  };
}

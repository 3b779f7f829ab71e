import { sandboxEffects } from '../../lib/cli/sandbox.js';
import {
  applyForget,
  applyRerun,
  auditCopies,
  planForget,
  planRedrive,
  planRerun,
  planResolve,
  show,
  status,
  verify,
} from '../../lib/operations/index.js';
import { eventually } from '../support/app.js';
import { startIncidents } from './support.js';

let app;
beforeAll(async () => {
  app = await startIncidents();
});
afterAll(() => app.stop());

const ONCE = ['invoice', 'charge', 'receipt'];
const kindsOf = (key) => app.effectsOf({ paymentId: key });
const reaches = (key, state) => eventually(async () => expect((await app.records([key]))[0]?.state).toBe(state));

describe('rerun', () => {
  test.concurrent('says that a charge will be made again, makes it once, and keeps the earlier run in view', async () => {
    const [payment] = await app.send(1, 'again');
    const request = { key: 'again-1', from: 'charge', reason: 'Refunded by mistake', wait: true };
    const plan = await planRerun(app.deployment, request);
    expect(plan).toMatchObject({
      again: ['charge', 'receipt'],
      money: { step: 'charge', amount: '10.00 EUR', again: true },
    });
    expect(await applyRerun(app.deployment, plan)).toEqual({ raised: true, ending: 'completed' });

    await expect(app.rerun(request)).rejects.toThrow(/already made .* give another --reason/);
    await app.upload([payment]);
    await app.redrive({ keys: ['again-1'] });
    const entries = await app.entriesOf('again-1');
    expect(entries.map(({ kind }) => kind)).toEqual([...ONCE, 'charge', 'receipt']);
    expect(entries.slice(3).map(({ after }) => after)).toEqual([entries[0].id, entries[3].id]);
    expect((await show(app.deployment, 'again-1')).workflows[0].steps[1]).toMatchObject({
      run: 1,
      output: { chargeId: entries[3].id },
      earlier: [{ run: 0, output: { chargeId: entries[1].id } }],
    });
  });

  test.concurrent('of a declined charge says that no money has moved, until some has', async () => {
    await app.send(1, 'refused', 'charge', 'decline');
    await app.healFor('refused');
    const planOf = async (reason) =>
      (await app.cli('rerun', 'refused-1', '--from', 'charge', '--reason', reason, '--yes', '--wait')).stdout;
    expect(await planOf('A new card')).toContain(
      'charge: run → receipt: run\nThe charge of 10.00 EUR will be tried. No earlier run has moved this money.',
    );
    expect(await kindsOf('refused-1')).toEqual(ONCE);
    expect(await planOf('Refunded')).toContain('will be made again. The earlier one is not undone.');
  });

  test.concurrent('of one step leaves the later ones skipped', async () => {
    await app.send(1, 'only');
    await app.rerun({ key: 'only-1', only: 'invoice' });
    expect(await kindsOf('only-1')).toEqual([...ONCE, 'invoice']);
  });

  test.concurrent.each([0, 40, 150])(
    'of a half-finished workflow survives a redrive and a duplicate %i ms behind it',
    async (ms) => {
      const prefix = `race${ms}x`;
      const [payment] = await app.send(1, prefix, 'receipt');
      const key = payment.paymentId;
      await app.healFor(prefix);
      const later = (act) => new Promise((resolve) => setTimeout(resolve, ms)).then(act);
      // Whoever loses the race is refused, and a person would then try again.
      const rerun = eventually(() => app.rerun({ key, only: 'charge' }));
      await Promise.all([rerun, later(() => app.redrive({ keys: [key] })), later(() => app.upload([payment]))]);
      await app.settled([key]);
      expect((await kindsOf(key)).sort()).toEqual(['charge', 'charge', 'invoice', 'receipt']);
    },
  );

  test.concurrent('by two people at once is made once', async () => {
    await app.send(1, 'pair');
    const plan = await planRerun(app.deployment, {
      key: 'pair-1',
      only: 'charge',
      reason: 'Both saw the ticket',
      wait: true,
    });
    await Promise.allSettled([applyRerun(app.deployment, plan), applyRerun(app.deployment, plan)]);
    expect(await kindsOf('pair-1')).toEqual([...ONCE, 'charge']);
  });

  test.concurrent.each([
    ['before its write', { action: 'UpdateItem' }, true],
    ['before its execution starts', { action: 'StartExecution' }, false],
    ['before it can report', { action: 'PutItem', when: ({ body }) => body.includes('finishedAt') }, false],
  ])('that is interrupted %s and repeated charges once more, not twice', async (name, rule, raised) => {
    const prefix = name.replaceAll(' ', '-');
    const [{ paymentId: key }] = await app.send(1, prefix, 'receipt');
    await app.healFor(prefix);
    const crash = app.crashAt({ ...rule, body: key });
    await expect(app.rerun({ key, from: 'charge' })).rejects.toThrow('The command ends here.');
    crash.remove();
    if (rule.action === 'StartExecution') await app.leaveToSweep(key);
    else await app.settled([key]);
    expect(await app.rerun({ key, from: 'charge' })).toEqual({ raised, ending: 'completed' });
    expect(await kindsOf(key)).toEqual(['invoice', 'charge', 'charge', 'receipt']);
  });

  test.concurrent('is refused while an earlier one is open, which a redrive then finishes at the new run', async () => {
    await app.send(1, 'open');
    await app.fault('charge', 'down', { prefix: 'open' });
    expect((await app.rerun({ key: 'open-1', only: 'charge' })).ending).toBe('failed');
    await expect(app.rerun({ key: 'open-1', from: 'invoice' })).rejects.toThrow(
      'An earlier rerun of open-1 is still open',
    );
    await app.healFor('open');
    await app.redrive({ keys: ['open-1'] });
    expect(await kindsOf('open-1')).toEqual([...ONCE, 'charge']);
  });

  test.concurrent('is refused where its effects could not be foreseen', async () => {
    await app.fault('lookup', 'down', { prefix: 'doubt' });
    await Promise.all([
      app.send(1, 'doubt', 'charge', 'lose-reply'),
      app.send(1, 'early', 'charge'),
      app.send(1, 'gone'),
    ]);
    await expect(app.rerun({ key: 'doubt-1', from: 'invoice' })).rejects.toThrow(
      'The outcome of charge/doubt-1 is unknown',
    );
    await expect(app.rerun({ key: 'early-1', from: 'charge' })).rejects.toThrow('needs no rerun');
    await expect(app.rerun({ key: 'early-1', only: 'receipt' })).rejects.toThrow('charge/early-1 has no result');
    await app.table.delete({ pk: 'local#gone-1', sk: 'op#charge' });
    await expect(app.rerun({ key: 'gone-1', only: 'invoice' })).rejects.toThrow('charge/gone-1 has no result');
    await expect(app.rerun({ key: 'gone-1', only: 'chrage' })).rejects.toMatchObject({ name: 'WrongUsage' });
  });
});

describe('forget', () => {
  const corrected = (payment) => ({ ...payment, amountMinor: 7700 });
  const amountsOf = async (key) => (await app.entriesOf(key)).map(({ kind, amountMinor }) => `${kind} ${amountMinor}`);

  test.concurrent('lets a corrected payment be invoiced and charged at its new amount only', async () => {
    const [payment] = await app.send(1, 'wrong', 'charge');
    expect((await planForget(app.deployment, { key: 'wrong-1' })).records).toEqual([
      { step: 'invoice', effect: 'yes' },
      { step: 'charge', effect: 'no', amount: '10.00 EUR' },
    ]);
    await app.forget({ key: 'wrong-1', reason: 'Wrong amount' });
    await app.healFor('wrong');
    expect((await status(app.deployment, { file: 'wrong.csv' })).groups).toEqual([]);
    await app.upload([corrected(payment)]);
    await reaches('wrong-1', 'completed');

    expect(await amountsOf('wrong-1')).toEqual(['invoice 1000', 'invoice 7700', 'charge 7700', 'receipt 7700']);
    const [, invoice, charge] = await app.entriesOf('wrong-1');
    expect(charge.after).toBe(invoice.id);
    const { audit, earlier } = await show(app.deployment, 'wrong-1');
    expect(earlier).toMatchObject([{ state: 'failed', amount: '10.00 EUR' }]);
    const copies = await auditCopies(app.deployment, audit[0].id);
    expect(copies.map(({ sk }) => sk)).toEqual(['op#charge', 'op#invoice', 'workflow#payments']);
  });

  test.concurrent.each([2, 5, 8, 11, 12])(
    'that is interrupted at write %i is finished by repeating it',
    async (skip) => {
      const [payment] = await app.send(1, `cut${skip}x`);
      const key = payment.paymentId;
      const crash = app.crashAt({ action: 'PutItem', body: key, skip });
      await expect(app.forget({ key })).rejects.toThrow('The command ends here.');
      crash.remove();
      await app.forget({ key });
      await app.upload([corrected(payment)]);
      await reaches(key, 'completed');
      expect((await amountsOf(key)).slice(3)).toEqual(['invoice 7700', 'charge 7700', 'receipt 7700']);
    },
  );

  test.concurrent('that is repeated after an interruption spares the payment that came in since', async () => {
    const [payment] = await app.send(1, 'spared');
    const stop = new AbortController();
    await expect(
      app.forget({ key: 'spared-1' }, { signal: stop.signal, onProgress: () => stop.abort() }),
    ).rejects.toThrow(/abort/);
    await app.upload([corrected(payment)]);
    await reaches('spared-1', 'completed');
    expect(await app.forget({ key: 'spared-1' })).toEqual({ forgotten: [] });
    expect((await show(app.deployment, 'spared-1')).workflows).toMatchObject([
      { state: 'completed', amount: '77.00 EUR' },
    ]);
  });

  test.concurrent.each([
    ['key', undefined],
    ['step', 'charge'],
  ])('of a %s that was planned before a rival finished spares the new charge', async (name, step) => {
    const [payment] = await app.send(1, `stale-${name}`);
    const request = { key: payment.paymentId, step };
    const stale = await planForget(app.deployment, request);
    await app.forget(request);
    await (step ? app.redrive({ keys: [request.key] }) : app.upload([{ ...payment, customerId: 'corrected' }]));
    await reaches(request.key, 'completed');
    await expect(applyForget(app.deployment, stale)).rejects.toThrow('has changed since the plan was made');
    await reaches(request.key, 'completed');
  });

  test.concurrent('of a charge has each later plan say that it will be made again', async () => {
    await app.send(1, 'warned');
    await app.forget({ key: 'warned-1', step: 'charge' });
    const { groups } = await planRedrive(app.deployment, { keys: ['warned-1'] });
    expect(groups[0].steps.map(({ action }) => action)).toEqual(['skip', 'run again', 'skip']);
    const { money } = await planRerun(app.deployment, { key: 'warned-1', only: 'invoice', reason: 'A test' });
    expect(money).toMatchObject({ step: 'charge', again: true });
  });

  test.concurrent('of one step has a redrive run that step alone again', async () => {
    await app.send(1, 'step');
    expect(await app.forget({ key: 'step-1', step: 'receipt' })).toEqual({
      forgotten: ['receipt'],
      redrive: 'onceflow redrive step-1',
    });
    expect(await app.redrive({ keys: ['step-1'] })).toMatchObject({ completed: 1 });
    expect(await kindsOf('step-1')).toEqual([...ONCE, 'receipt']);
  });

  test.concurrent('and rerun are refused while a start is under way, which the sweep finishes', async () => {
    const payments = await app.send(1, 'live', 'charge');
    await app.healFor('live');
    const crash = app.crashAt({ action: 'StartExecution', body: 'live-1' });
    await expect(app.redrive({ keys: ['live-1'] })).rejects.toThrow('The command ends here.');
    crash.remove();
    await expect(app.forget({ key: 'live-1' })).rejects.toThrow('live-1 is still running');
    await expect(app.rerun({ key: 'live-1', from: 'invoice' })).rejects.toThrow('live-1 is still running');
    await app.leaveToSweep('live-1');
    await app.expectPaidOnce(payments);
  });
});

test.concurrent('resolve refuses an output that would change the amount to be charged', async () => {
  const [payment] = await app.send(1, 'slip', 'invoice', 'lose-reply');
  const plan = (changes) =>
    planResolve(app.deployment, {
      key: 'slip-1',
      step: 'invoice',
      done: JSON.stringify({ ...payment, invoiceId: 'inv-1', ...changes }),
    });
  await expect(plan({ amountMinor: 100000 })).rejects.toThrow('move 1,000.00 EUR, and the input has 10.00 EUR');
  await expect(plan({ currency: 'USD' })).rejects.toThrow('move 10.00 USD');
  expect(await plan({})).toMatchObject({ changes: true, warnings: [] });
});

describe('verify', () => {
  test('accounts for each effect of these reruns and forgets', async () => {
    const { doubled, missing, different } = await verify(app.deployment, () => sandboxEffects(app.deployment));
    // An earlier test deleted a record of that key.
    expect([...doubled, ...missing, ...different].filter(({ key }) => key !== 'gone-1')).toEqual([]);
  });
});

import {
  applyHold,
  applyRedrive,
  listAudit,
  listOpen,
  planHold,
  planRedrive,
  planRelease,
  show,
  status,
} from '../../lib/operations/index.js';
import { makePayments } from '../support/app.js';
import { startIncidents } from './support.js';

let app;
beforeAll(async () => {
  app = await startIncidents();
});
afterAll(() => app.stop());

const from = (prefix) => ({ filter: { file: `${prefix}.csv` } });
const starts = async (payments) => (await app.records(payments)).map(({ start }) => start);

test('status groups by step and cause, with sums, and each filter selects its group', async () => {
  const [atCharge, atReceipt] = await Promise.all([
    app.send(3, 'group-b', 'charge'),
    app.send(2, 'group-c', 'receipt'),
  ]);
  const { failed, groups, next } = await status(app.deployment);
  expect(failed).toBe(5);
  expect(groups).toMatchObject([
    { step: 'charge', count: 3, error: { name: 'NotExecuted' }, sums: [{ amountMinor: 3003, text: '30.03 EUR' }] },
    { step: 'receipt', count: 2 },
  ]);
  expect(next[0].command).toBe('onceflow redrive --dry-run');

  const keysOf = async (filter) => (await listOpen(app.deployment, filter)).items.map(({ key }) => key);
  const ids = (payments) => payments.map(({ paymentId }) => paymentId);
  expect(await keysOf(groups[0].filter)).toEqual(ids(atCharge));
  expect(await keysOf({ error: '/RECEIPTS' })).toEqual(ids(atReceipt));
  expect(await keysOf({ file: 'group-c.csv', since: '1h' })).toEqual(ids(atReceipt));
  expect(await keysOf({ file: 'c.csv' })).toEqual([]);
  expect(await keysOf({ until: '1h' })).toEqual([]);

  const plan = await planRedrive(app.deployment);
  expect(plan.groups.map(({ steps }) => steps.map(({ action }) => action))).toEqual([
    ['skip', 'run', 'run'],
    ['skip', 'skip', 'run'],
  ]);
  expect(plan.moves).toMatchObject([{ amountMinor: 3003 }]);
});

test('status never scans, and show makes the same few requests however much a key has been through', async () => {
  const [{ paymentId: key }] = await app.send(1, 'requests');
  const requestsOf = async (read) => {
    const actions = [];
    const stop = app.faults.observe(({ caller, action }) => caller || actions.push(action));
    await read();
    stop();
    return actions;
  };
  expect(new Set(await requestsOf(() => status(app.deployment)))).toEqual(
    new Set(['Query', 'GetQueueAttributes', 'DescribeTimeToLive']),
  );
  expect(await requestsOf(() => show(app.deployment, key))).toEqual(['Query', 'Query']);
  for (const reason of ['First', 'Second']) await app.rerun({ key, from: 'invoice', reason });
  expect(await requestsOf(() => show(app.deployment, key))).toEqual(['Query', 'Query']);
});

test.concurrent('two redrives at once restart each workflow once', async () => {
  const payments = await app.send(6, 'twice', 'charge');
  await app.healFor('twice');
  const plan = await planRedrive(app.deployment, { ...from('twice'), wait: true });
  const [a, b] = await Promise.all([applyRedrive(app.deployment, plan), applyRedrive(app.deployment, plan)]);
  expect(a.restarted + b.restarted).toBe(6);
  expect(await starts(payments)).toEqual(Array(6).fill(2));
  await app.expectPaidOnce(payments);
});

test.concurrent("a redrive that waits reports what failed again under a rival's restart", async () => {
  await app.send(2, 'rival', 'charge');
  const plan = await planRedrive(app.deployment, { ...from('rival'), wait: true });
  expect(await app.redrive({ keys: ['rival-1'] })).toMatchObject({ restarted: 1, failed: 1 });
  expect(await applyRedrive(app.deployment, plan)).toMatchObject({ restarted: 1, failed: 2 });
});

test.concurrent("a redrive by state waits for a rival's restart, which is in another state", async () => {
  const payments = await app.send(1, 'by-state', 'charge');
  await app.healFor('by-state');
  const crash = app.crashAt({ action: 'StartExecution', body: 'by-state-1' });
  await expect(app.redrive(from('by-state'))).rejects.toThrow('The command ends here.');
  crash.remove();
  const request = { filter: { file: 'by-state.csv', state: 'failed' } };
  expect(await app.redrive(request, { signal: AbortSignal.timeout(3000) })).toMatchObject({ stopped: 'interrupted' });
  await app.leaveToSweep('by-state-1');
  await app.expectPaidOnce(payments);
});

test.concurrent('what a plan selected by age is still selected when the plan is applied', async () => {
  const payments = await app.send(1, 'aged', 'charge');
  await app.healFor('aged');
  const [{ failedAt }] = await app.records(payments);
  const seconds = (Date.now() - failedAt) / 1000 + 2;
  const filter = { file: 'aged.csv', since: `${seconds.toFixed(3)}s` };
  const plans = [planHold(app.deployment, { filter }), planRedrive(app.deployment, { filter, wait: true })] as const;
  const [hold, redrive] = await Promise.all(plans);
  await new Promise((resolve) => setTimeout(resolve, 2100));
  expect(await applyHold(app.deployment, hold)).toMatchObject({ done: 1 });
  expect(await applyRedrive(app.deployment, redrive)).toMatchObject({ restarted: 1, completed: 1 });
});

test.concurrent('a mistyped hold is refused, and a key without a hold is not counted as released', async () => {
  await app.send(1, 'unheld');
  await expect(planHold(app.deployment, { filter: { step: 'chrage' } })).rejects.toThrow('There is no step "chrage"');
  expect((await planRelease(app.deployment, { keys: ['unheld-1'] })).count).toBe(0);
});

test.concurrent('an interrupted redrive is finished by repeating it', async () => {
  const payments = await app.send(10, 'interrupted', 'charge');
  await app.healFor('interrupted');
  const stop = new AbortController();
  const first = await app.redrive(
    { ...from('interrupted'), rate: 2 },
    { signal: stop.signal, onProgress: () => stop.abort() },
  );
  expect(first.stopped).toBe('interrupted');
  expect(first.restarted).toBeLessThan(10);
  expect((await app.redrive(from('interrupted'))).restarted).toBe(10 - first.restarted);
  await app.expectPaidOnce(payments);
});

test.concurrent('a redrive stops by itself while failures continue, and restarts nothing twice', async () => {
  const payments = await app.send(36, 'still-down', 'charge');
  const { stopped, restarted, failed } = await app.redrive(from('still-down'));
  expect({ stopped, failed }).toEqual({ stopped: 'failures', failed: restarted });
  expect(restarted).toBeLessThan(36);
  expect(Math.max(...(await starts(payments)))).toBe(2);
});

test.concurrent('a canary that fails leaves the rest alone, and one that passes lets them go', async () => {
  const payments = await app.send(6, 'canary', 'charge');
  expect(await app.redrive({ ...from('canary'), canary: 2 })).toMatchObject({
    stopped: 'canary',
    restarted: 2,
    failed: 2,
  });
  await app.healFor('canary');
  expect(await app.redrive({ ...from('canary'), limit: 1 })).toMatchObject({ restarted: 1, completed: 1 });
  expect(await app.redrive({ ...from('canary'), canary: 2 })).toMatchObject({ restarted: 5, completed: 5 });
  await app.expectPaidOnce(payments);
});

test.concurrent('starts keep to the rate', async () => {
  await app.send(6, 'paced', 'charge');
  await app.healFor('paced');
  const plan = await planRedrive(app.deployment, { ...from('paced'), rate: 2 });
  const began = Date.now();
  expect((await applyRedrive(app.deployment, plan)).restarted).toBe(6);
  // Half a second of turns is there at the outset.
  expect(Date.now() - began).toBeGreaterThan(1900);
});

test.concurrent('what fails after the plan was shown is not part of it', async () => {
  const [early, late] = makePayments(2, 'shown');
  await app.fault('charge', 'down', { prefix: 'shown' });
  await app.upload([early], 'shown.csv');
  await app.settled([early]);
  const plan = await planRedrive(app.deployment, { ...from('shown'), wait: true });
  await app.upload([late], 'later/shown.csv');
  await app.settled([late]);
  await app.healFor('shown');
  await applyRedrive(app.deployment, plan);
  expect(await app.effectsOf(early)).toEqual(['invoice', 'charge', 'receipt']);
  expect(await app.effectsOf(late)).toEqual(['invoice']);
});

test.concurrent('an unknown charge is planned as a lookup, and is not sent again', async () => {
  await app.fault('lookup', 'down', { prefix: 'lost' });
  const payments = await app.send(2, 'lost', 'charge', 'lose-reply');
  expect(await status(app.deployment, from('lost').filter)).toMatchObject({ unknown: 2, groups: [{ count: 2 }] });
  expect(await planRedrive(app.deployment, from('lost'))).toMatchObject({
    groups: [{ steps: [{ action: 'skip' }, { action: 'reconcile' }, { action: 'run' }] }],
    moves: [],
    mayMove: [{ amountMinor: 2001 }],
  });
  await app.healFor('lost');
  await app.redrive(from('lost'));
  await app.expectPaidOnce(payments);
});

test.concurrent('nothing is restarted unless the audit trail has it first', async () => {
  const payments = await app.send(1, 'audited', 'charge');
  const request = { keys: ['audited-1'], reason: 'The provider is back' };
  const crash = app.crashAt({ action: 'PutItem', body: 'audited-1' });
  await expect(app.redrive(request)).rejects.toThrow('The command ends here.');
  expect(await starts(payments)).toEqual([1]);
  crash.remove();
  await app.redrive(request);
  expect((await listAudit(app.deployment, { key: 'audited-1' })).items).toMatchObject([
    { action: 'redrive', by: expect.stringMatching(/^arn:aws:iam/), reason: request.reason, result: { restarted: 1 } },
  ]);
});

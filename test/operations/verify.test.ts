import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { sandboxEffects } from '../../lib/cli/sandbox.js';
import { readLedgerFile, verify } from '../../lib/operations/index.js';
import { startIncidents } from './support.js';

const folder = mkdtempSync(join(tmpdir(), 'onceflow-verify-'));
let app;
let ledger;
let charge;
beforeAll(async () => {
  app = await startIncidents();
  await Promise.all([
    app.send(2, '=paid'),
    app.send(1, 'failed', 'charge'),
    app.send(1, 'declined', 'charge', 'decline'),
  ]);
  await app.rerun({ key: '=paid-2', from: 'charge' });
  ledger = await sandboxEffects(app.deployment);
  charge = ledger.find(({ step, key }) => step === 'charge' && key === '=paid-1');
});
afterAll(async () => {
  await app.stop();
  rmSync(folder, { recursive: true });
});

async function findingsIn(effects, request?) {
  const { clean, doubled, missing, different } = await verify(app.deployment, async () => effects, request);
  const findings = [...doubled, ...missing, ...different].map(({ kind, key, step }) => `${kind} ${step} ${key}`);
  expect(clean).toBe(findings.length === 0);
  return findings;
}

const changed = (changes) => ledger.map((effect) => (effect === charge ? { ...effect, ...changes } : effect));
const bare = (effects) => effects.map(({ step, key }) => ({ step, key }));

function verifyFile(text) {
  const path = join(folder, 'export.csv');
  writeFileSync(path, text);
  return verify(app.deployment, () => readLedgerFile(path));
}

test('failures, declines and a rerun are no findings, with or without ids and references', async () => {
  expect(await verify(app.deployment, async () => ledger)).toMatchObject({
    clean: true,
    effects: 10,
    matched: 10,
    replaced: 2,
  });
  expect(await findingsIn(bare(ledger))).toEqual([]);
});

test('a second charge is doubled, whatever its reference', async () => {
  for (const reference of [charge.reference, 'another', undefined]) {
    expect(await findingsIn([{ ...charge, id: 'planted', reference }, ...ledger])).toEqual(['doubled charge =paid-1']);
  }
  expect(await findingsIn(bare([...ledger, { ...charge, key: '=paid-2' }]))).toEqual(['doubled charge =paid-2']);
});

test('a recorded charge that the ledger lacks is missing, unless the export ends before it', async () => {
  const without = ledger.filter((effect) => effect !== charge);
  expect(await findingsIn(without, { steps: ['charge'] })).toEqual(['missing charge =paid-1']);
  expect(await findingsIn(without, { steps: ['charge'], until: new Date(charge.at - 1).toISOString() })).toEqual([]);
  expect(await findingsIn([])).toHaveLength(3);
});

test.each([{ amountMinor: 1 }, { currency: 'USD' }, { id: 'other' }, { after: 'other' }, { reference: 'other' }])(
  'a charge with %j is different',
  async (changes) => {
    expect(await findingsIn(changed(changes))).toContain('different charge =paid-1');
  },
);

test('a charge that no record accounts for is reported, unless its record may have expired', async () => {
  const stray = { step: 'charge', id: 'stray', at: Date.now() };
  for (const key of ['failed-1', 'declined-1', 'stranger']) {
    expect(await findingsIn([...ledger, { ...stray, key }])).toEqual([`different charge ${key}`]);
  }
  expect(await findingsIn([...ledger, { ...stray, key: 'stranger', at: 1 }])).toEqual([]);
});

const iso = (at) => new Date(at).toISOString();

/** Dates back the first attempt of that charge, for the length of a check. */
async function begunAt(startedAt, check) {
  const record = await app.table.get({ pk: 'local#=paid-1', sk: 'op#charge' });
  await app.table.update(record, { startedAt });
  await check().finally(() => app.table.put(record));
}

test('a second charge is doubled at any age, while the record of the first is there', () =>
  begunAt(1000, async () => {
    const planted = { ...charge, id: 'planted', reference: undefined, at: 2000 };
    expect(await findingsIn([...ledger, planted])).toEqual(['doubled charge =paid-1']);
  }));

test.each([400, 3_600_000])('an old double is found in a ledger whose times are %i ms early', (earlyMs) =>
  begunAt(1e10, async () => {
    const doubled = [{ ...charge, id: 'planted' }, charge].map((effect) => ({ ...effect, at: 1e10 - earlyMs }));
    const others = ledger.filter((effect) => effect !== charge);
    for (const reference of [charge.reference, undefined]) {
      const effects = [...others, ...doubled.map((effect) => ({ ...effect, reference }))];
      expect(await findingsIn(effects)).toEqual(['doubled charge =paid-1']);
    }
  }),
);

test('a charge that began before --since and was finished after it is not passed over', () =>
  begunAt(1000, async () => {
    const without = ledger.filter((effect) => effect !== charge);
    const request = { steps: ['charge'], since: iso(5000) };
    const { unsettled } = await verify(app.deployment, async () => without, request);
    expect(unsettled).toMatchObject([{ key: '=paid-1' }]);
    const older = { step: 'charge', key: 'older', at: 500 };
    expect(await findingsIn([older, ...without], request)).toEqual(['missing charge =paid-1']);
  }));

test("an export without ids, of the time of a rerun, is held against the rerun's charge", async () => {
  const { startedAt } = await app.table.get({ pk: 'local#=paid-2', sk: 'op#charge' });
  const request = { steps: ['charge'], since: iso(startedAt) };
  expect(await findingsIn([{ step: 'charge', key: '=paid-2' }], request)).toEqual([]);
});

test.each([
  [{ steps: ['chrage'] }, 'There is no step "chrage"'],
  [{ since: '1h', until: '2h' }, 'is later than --until'],
])('a request that could compare nothing gives no verdict: %j', async (request, cause) => {
  await expect(findingsIn(ledger, request)).rejects.toThrow(cause);
});

test("the sandbox's CSV is safe in a spreadsheet, and verifies as the live ledger does", async () => {
  const { stdout } = await app.cli('sandbox', 'ledger', '--csv');
  expect(stdout).toContain(",'=paid-1,");
  expect(await verifyFile(`\ufeff${stdout.replaceAll('\n', '\r\n')}`)).toMatchObject({ clean: true, matched: 10 });
});

test('a key whose control characters the CSV has escaped is read back as it was', async () => {
  const { different } = await verifyFile("kind,key\ncharge,'\\u0009a\\u001b\\u0041\n");
  expect(different).toMatchObject([{ key: '\ta\x1b\\u0041' }]);
});

test.each([
  ['', 'it is empty'],
  ['id,amount\n1,2\n', 'needs the columns "kind" and "key"'],
  ['Kind,Payment ID,Amount Minor\ncharge,p-1,10.00\n', 'at line 2: amountMinor is "10.00"'],
  ['kind,key\ncharge\n', 'on line 2'],
])('an export that cannot be read gives no verdict: %j', async (text, cause) => {
  await expect(verifyFile(text)).rejects.toThrow(cause);
});

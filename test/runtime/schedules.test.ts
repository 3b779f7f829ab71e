import { execFile } from 'node:child_process';
import { cpSync, mkdirSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';

function schedules(count, dist = 'dist'): Promise<any> {
  const args = [`${dist}/scripts/schedules/main.js`, '--count', String(count), '--no-shrink'];
  return new Promise((resolve) =>
    execFile(process.execPath, args, { env: process.env }, (error, stdout, stderr) =>
      resolve({ error, stdout, stderr }),
    ),
  );
}

/** Plays the schedules on a copy of the built code, with one protection taken out. */
async function mutated(file, protection, replacement) {
  mkdirSync('.cache', { recursive: true });
  const copy = mkdtempSync('.cache/mutant-');
  for (const folder of ['lib', 'scripts']) cpSync(`dist/${folder}`, `${copy}/${folder}`, { recursive: true });
  const source = readFileSync(`${copy}/lib/${file}`, 'utf8');
  expect(source).toContain(protection);
  writeFileSync(`${copy}/lib/${file}`, source.replace(protection, replacement));
  return schedules(4000, copy).finally(() => rmSync(copy, { recursive: true }));
}

test('under interleaved workers and faults, no effect happens twice, callers agree, and all work ends', async () => {
  const { error, stdout } = await schedules(600);
  expect(error).toBeNull();
  expect(Object.keys(JSON.parse(stdout).reached)).toEqual(
    expect.arrayContaining([
      'LeaseLost',
      'OutcomeUnknown',
      'Superseded',
      'KeyConflict',
      'rerun',
      'forget',
      'cache killed',
      'resolved as done',
    ]),
  );
}, 300_000);

test.each([
  [
    'the owner token',
    /different answers|happened twice/,
    'runtime/claim.js',
    ' : mine,',
    " : 'attribute_exists(#pk) OR ' + mine,",
  ],
  [
    'the fingerprint',
    /answer to another request/,
    'runtime/verdict.js',
    'call.fingerprint !== record.fingerprint',
    'false',
  ],
  ['the reconcile', /happened twice/, 'runtime/attempt.js', "operation.onUnknown === 'reconcile'", 'false'],
  ['the settle time', /happened twice/, 'runtime/attempt.js', 'began > settledAt', 'true'],
  [
    'the run fence',
    /happened twice|different answers|more effects/,
    'runtime/verdict.js',
    'if (order < 0)',
    'if (false)',
  ],
  ['the bound on caching', /forgotten answer/, 'runtime/caches.js', 'record.cacheSeconds * 1000', '1e9'],
])(
  'the schedules fail without %s',
  async (_protection, complaint, ...mutation) => {
    expect((await mutated(...mutation)).stderr).toMatch(complaint);
  },
  300_000,
);

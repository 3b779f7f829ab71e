import { execFileSync } from 'node:child_process';
import { mkdtempSync, readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { bundle, IdempotentFunction } from '../../lib/constructs/index.js';
import { offlineEnv } from '../../lib/local/offline-env.js';
import { fixture, newApp, resource, templateOf } from './support.js';

const bundled = (entry) => bundle(newApp({ bundling: true }).stack, entry).directory;

// The folder is outside the repository, so whatever the bundle left out cannot be found.
const call = (cwd) =>
  JSON.parse(
    execFileSync(
      process.execPath,
      ['--eval', "import('./index.mjs').then((m) => m.handler()).then(JSON.stringify).then(console.log)"],
      {
        cwd,
        env: offlineEnv(),
        encoding: 'utf8',
      },
    ),
  );

function loadedAtStart(cwd) {
  const list = "import('./index.mjs').then(() => console.log(JSON.stringify(Object.keys(require.cache))))";
  const files = JSON.parse(execFileSync(process.execPath, ['--eval', list], { cwd, encoding: 'utf8' }));
  return files.map((file) => readFileSync(file, 'utf8'));
}

test('a bundle holds the SDK, keeps class names, and loads a rare path on demand', () => {
  const directory = bundled(fixture('on-demand'));
  expect(call(directory)).toEqual({ error: 'CardExpired', client: 'function', rare: 'only on a rare path' });
  expect(loadedAtStart(directory).join()).not.toContain('only on a rare path');
});

test('a .js name finds its .ts source', () => {
  expect(call(bundled('test/cdk/fixtures/plain.js'))).toBe('done');
});

test('a handler that uses the cache client itself keeps it', () => {
  expect(call(bundled(fixture('own-valkey')))).toBe('function');
});

function assetOf(storeProps) {
  const { app, stack, store } = newApp({ bundling: true, store: () => storeProps });
  new IdempotentFunction(stack, 'Pay', { store, entry: fixture('with-reconcile') });
  const name = `asset.${resource(templateOf(stack), 'Lambda::Function').Code.S3Key.replace('.zip', '')}`;
  const directory = join(app.outdir, name);
  return {
    name,
    code: readdirSync(directory)
      .map((file) => readFileSync(join(directory, file), 'utf8'))
      .join(),
  };
}

test('the cache client is bundled only for a store with a cache', () => {
  const clientOption = 'maxLoadingRetryTime';
  expect(assetOf({}).code.includes(clientOption)).toBe(false);
  expect(assetOf({ cache: { url: 'rediss://cache.example:6379' } }).code.includes(clientOption)).toBe(true);
});

test('unchanged code gives the same asset, so a deploy leaves its function alone', () => {
  expect(assetOf({}).name).toBe(assetOf({}).name);
});

test('a handler that needs to be an ES module stays one', () => {
  expect(call(bundled(fixture('module-only')))).toBe('only on a rare path');
  expect(call(bundled(fixture('own-url')))).toBe('index.mjs');
});

const projects = mkdtempSync(join(tmpdir(), 'onceflow-handlers-'));
afterAll(() => rmSync(projects, { recursive: true }));

/** A project of the user's, with its entry in index.ts. */
function project(files) {
  const folder = mkdtempSync(join(projects, 'app-'));
  for (const [name, text] of Object.entries(files)) writeFileSync(join(folder, name), text as string);
  return join(folder, 'index.ts');
}

test('a handler may use what TypeScript and its tsconfig allow', () => {
  const entry = project({
    'tsconfig.json': JSON.stringify({ compilerOptions: { target: 'es2022', paths: { '@app/*': ['./*'] } } }),
    'rates.json': '{ "vat": 19 }',
    'other.ts': 'export class Late extends Error { name = this.constructor.name; static self = Late; }',
    'index.ts': `
      import { Late as Other } from '@app/other.js';
      import rates from './rates.json' with { type: 'json' };
      class Late extends Error { name = this.constructor.name; }
      enum Kind { card = 7 }
      const twice = (method) => function () { return 2 * method.call(this); };
      class Fees { @twice fee() { return 2; } }
      export async function handler() {
        const seen = [new Late().name, new Other().name, twice.name, Kind.card, rates.vat, new Fees().fee()];
        { using _ = { [Symbol.dispose]: () => seen.push('disposed') }; }
        try { require('not-installed'); } catch { seen.push('optional'); }
        return seen;
      }`,
  });
  expect(call(bundled(entry))).toEqual(['Late', 'Late', 'twice', 7, 19, 4, 'disposed', 'optional']);
});

test('a handler’s code keeps the meaning that esbuild gives it', () => {
  const entry = project({
    'tsconfig.json': JSON.stringify({ compilerOptions: { experimentalDecorators: true }, exclude: ['index.ts'] }),
    'types.ts': 'export interface Fee {} export const fee = 2;',
    'barrel.ts': "export { Fee, fee } from './types';",
    'text-de.json': '{ "paid": "bezahlt" }',
    'index.ts': `
      import { fee } from './barrel';
      namespace Config { export let live = false; export const isLive = () => live; }
      const guarded = (_target, _name, method) => { method.value = () => 'guarded'; };
      class Desk { @guarded pay() { return 'open'; } }
      export async function handler(language = 'de') {
        Config.live = true;
        return [fee, Config.isLive(), new Desk().pay(), require('./text-' + language + '.json').paid];
      }`,
  });
  expect(call(bundled(entry))).toEqual([2, true, 'guarded', 'bezahlt']);
});

test('names survive both bundlers, also where their short forms collide', () => {
  const names = (file) =>
    Array.from({ length: 20 }, (_, n) => [`${file}Error${n}`, `${file}Work${n}`, `${file}Arrow${n}`]);
  const source = (file) =>
    `${names(file)
      .map(([type, work, arrow]) => `class ${type} extends Error {} function ${work}() {} const ${arrow} = () => {};`)
      .join('\n')}
    export const ${file} = () => [${names(file)}].map(({ name }) => name);`;
  const entry = project({
    'shared.ts': source('shared'),
    'later.ts': `export { shared } from './shared.js'; ${source('later')}`,
    'index.ts': `import { shared } from './shared.js'; ${source('own')}
      export const handler = async () => [own(), shared(), (await import('./later.js')).later()];`,
  });
  expect(call(bundled(entry))).toEqual(['own', 'shared', 'later'].map((file) => names(file).flat()));
});

test('a bundle holds no path, so it is the same from any folder', () => {
  const files = { 'index.ts': "export const handler = () => require('./legacy.cjs');", 'legacy.cjs': 'exports.a = 1;' };
  const [here, there] = [project(files), project(files)].map((entry) => loadedAtStart(bundled(entry)));
  expect(here).toEqual(there);
});

test('the SDK is there once, whether it is imported or required', () => {
  const directory = bundled(fixture('required-sdk'));
  expect(readdirSync(directory)).toContain('main.cjs');
  expect(call(directory)).toBe(true);
});

test('a preloaded module that prints does no harm', () => {
  const preload = join(project({ 'banner.cjs': "console.log('loaded .env');" }), '../banner.cjs');
  const script = `
    const { App, Stack } = await import('aws-cdk-lib');
    const { bundle } = await import('./dist/lib/constructs/bundle.js');
    console.log(fs.readdirSync(bundle(new Stack(new App()), new URL('${fixture('plain')}')).directory).join());`;
  const env = { ...offlineEnv(), NODE_OPTIONS: `--require ${preload}` };
  expect(execFileSync(process.execPath, ['--input-type=module', '--eval', script], { env }).toString()).toContain(
    'main.cjs',
  );
});

test.each(['', 'await'])('what loads on demand shares its state with the rest (%s)', (awaited) => {
  const entry = project({
    'state.ts': 'export const seen = [];',
    'first.ts': "import { seen } from './state.js'; seen.push('first');",
    'later.ts': "import { seen } from './state.js'; seen.push('later');",
    'index.ts': `
      import './first.js';
      import { seen } from './state.js';
      seen.push('index');
      const later = ${awaited} import('./later.js');
      export const handler = async () => (await later, seen);`,
  });
  expect(call(bundled(entry))).toEqual(['first', 'index', 'later']);
});

test('an import that is not found is refused by name, unless its package is left out', () => {
  const entry = project({ 'index.ts': "export { handler } from '@layer/tools/deep';" });
  const bundleWithout = (...external) => bundle(newApp({ bundling: true }).stack, entry, { external });
  expect(() => bundleWithout()).toThrow(/cannot be bundled.*@layer\/tools\/deep/s);
  expect(() => bundleWithout('@layer/tool')).toThrow('cannot be bundled');
  for (const name of ['@layer/tools', '@layer/*']) expect(bundleWithout(name).exports).toEqual(['handler']);
});

test('a step loads no other service’s client before it needs one', () => {
  const loaded = loadedAtStart(bundled('lambdas/charge.js'));
  const code = loaded.join();
  expect(loaded.length).toBeLessThanOrEqual(3);
  expect(code).toContain('DynamoDB_20120810');
  expect(code).not.toMatch(/XmlShapeDeserializer|QueryShapeSerializer/);
  expect(code).not.toMatch(/AmazonS3|AWSStepFunctions|AmazonSQS|AWSSecurityTokenService/);
});

test('a single file loads without the cache client', () => {
  const { directory } = bundle(newApp({ bundling: true }).stack, 'lambdas/charge.js', { singleFile: true });
  const load = "import('./index.mjs').then((m) => console.log(typeof m.handler))";
  expect(execFileSync(process.execPath, ['--eval', load], { cwd: directory, encoding: 'utf8' })).toBe('function\n');
});

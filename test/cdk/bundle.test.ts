import { execFileSync } from 'node:child_process';
import { readdirSync, readFileSync } from 'node:fs';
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

test('a step loads no other service’s client before it needs one', () => {
  const loaded = loadedAtStart(bundled('lambdas/charge.js'));
  const code = loaded.join();
  expect(loaded).toHaveLength(2);
  expect(code).toContain('DynamoDB_20120810');
  expect(code).not.toMatch(/AmazonS3|AWSStepFunctions|AmazonSQS|AWSSecurityTokenService/);
});

test('a single file loads without the cache client', () => {
  const { directory } = bundle(newApp({ bundling: true }).stack, 'lambdas/charge.js', { singleFile: true });
  const load = "import('./index.mjs').then((m) => console.log(typeof m.handler))";
  expect(execFileSync(process.execPath, ['--eval', load], { cwd: directory, encoding: 'utf8' })).toBe('function\n');
});

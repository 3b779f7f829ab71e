import { readdirSync, readFileSync } from 'node:fs';
import { isBuiltin } from 'node:module';
import { build } from 'esbuild';

const manifest = JSON.parse(readFileSync('package.json', 'utf8'));
const packageOf = (specifier) => /^(@[^/]+\/)?[^/]+/.exec(specifier)![0];

/** The files that a user's handler puts in its bundle. */
async function bundled(contents) {
  const { metafile } = await build({
    stdin: { contents, resolveDir: '.' },
    bundle: true,
    platform: 'node',
    format: 'esm',
    mainFields: ['module', 'main'],
    write: false,
    metafile: true,
  });
  return Object.values(metafile.outputs).flatMap(({ inputs }) =>
    Object.keys(inputs).filter((file) => inputs[file].bytesInOutput > 0),
  );
}

const TOOLS =
  /lib\/(constructs|stacks|cli|console|local|testing)\/|\/(aws-cdk-lib|commander|dynalite|fauxqs|esbuild|rolldown)\//;

test.each(['onceflow', 'onceflow/changes', 'onceflow/http', 'onceflow/intake'])(
  'a handler that imports all of %s holds no CDK, CLI or simulator',
  async (specifier) => {
    const files = await bundled(`export * from '${specifier}'`);
    expect(files).toContain('dist/lib/runtime/scope.js');
    expect(files.filter((file) => TOOLS.test(file))).toEqual([]);
  },
);

test('what a handler does not import stays out of its bundle', async () => {
  const step = await bundled("export { lambdaHandler } from 'onceflow'");
  expect(step).toContain('dist/lib/runtime/step.js');
  expect(step.filter((file) => /start-workflow|client-sfn|powertools\/batch/.test(file))).toEqual([]);
  const declaration = await bundled("export { defineOperation } from 'onceflow'");
  expect(declaration.filter((file) => /lib\/runtime|node_modules/.test(file))).toEqual([]);
});

test('a bundler takes the ES modules for a require() too', async () => {
  expect(await bundled("module.exports = require('onceflow')")).toContain('dist/lib/runtime/scope.js');
});

test('each export has its types and its CommonJS form', () => {
  for (const [subpath, targets] of Object.entries<any>(manifest.exports)) {
    if (subpath === './package.json') continue;
    const copy = targets.import?.replace('./dist/', './dist/cjs/');
    const types = { import: targets.import?.replace(/js$/, 'd.ts'), default: copy?.replace(/js$/, 'd.ts') };
    const { import: file } = targets;
    expect([subpath, targets]).toEqual([subpath, { types, module: file, import: file, default: copy }]);
    expect(subpath === '.' ? manifest.types : manifest.typesVersions['*'][subpath.slice(2)][0]).toBe(types.default);
  }
});

test('the dependencies are exactly the packages that the published sources import', () => {
  const sources = ['bin', 'lambdas', 'lib'].flatMap((folder) =>
    readdirSync(folder, { recursive: true, encoding: 'utf8' })
      // The console's page is published as one bundle.
      .filter((file) => file.endsWith('.ts') && !file.startsWith('console/web/'))
      .map((file) => readFileSync(`${folder}/${file}`, 'utf8')),
  );
  const imported = sources
    .flatMap((source) => [...source.matchAll(/(?:\bfrom |\b(?:import|require)\()'([@a-z][\w@/.:-]*)'/g)])
    .flatMap(([, specifier]) => (isBuiltin(specifier) ? [] : packageOf(specifier)))
    // Only its types are used.
    .map((name) => (name === 'aws-lambda' ? '@types/aws-lambda' : name));
  expect(new Set(imported)).toEqual(new Set(Object.keys({ ...manifest.dependencies, ...manifest.peerDependencies })));
});

// Builds one handler. It is a program of its own, because the bundler is asynchronous and a construct cannot wait.
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { stripVTControlCharacters } from 'node:util';
import { build, type OutputOptions } from 'rolldown';
import type { BundlerJob, BundlerReply } from './bundle.js';

const { file, directory, cache, external = [], singleFile } = JSON.parse(process.argv[2] as string) as BundlerJob;

// The bundler only warns of these, and the handler would fail when it runs.
const FAULTS = ['UNRESOLVED_IMPORT', 'EMPTY_IMPORT_META'];

const patterns = external.map(
  (name) => new RegExp(`^${name.replace(/\W/g, (sign) => (sign === '*' ? '.*' : `\\${sign}`))}(/|$)`),
);

function isLeftOut(id: string, importer = ''): boolean {
  const unusedCacheClient = id === 'iovalkey' && !cache && /lib[\\/]runtime[\\/]valkey\.[jt]s$/.test(importer);
  return unusedCacheClient || patterns.some((pattern) => pattern.test(id));
}

async function write(output: OutputOptions): Promise<string[]> {
  const built = await build({
    input: file,
    platform: 'node',
    // Lambda has Node 24, but the local runtime loads the same bundles on Node 20.
    transform: { target: 'node20' },
    resolve: { mainFields: ['module', 'main'] },
    external: isLeftOut,
    onLog(_level, log, report) {
      if (FAULTS.includes(log.code ?? '')) report('error', log);
    },
    // Step Functions matches errors by name, and many errors take theirs from their class.
    output: { dir: directory, minify: true, keepNames: true, ...output },
  });
  return built.output[0].exports;
}

const asModule = (): Promise<string[]> =>
  write({
    format: 'esm',
    entryFileNames: 'index.mjs',
    chunkFileNames: '[name]-[hash].mjs',
    codeSplitting: !singleFile,
  });

/** Node loads CommonJS faster: it builds no namespace of a built-in module, which for node:http loads a WebSocket client. */
async function asCommonJs(): Promise<string[]> {
  const names = await write({
    format: 'cjs',
    strict: true,
    exports: 'named',
    entryFileNames: 'main.cjs',
    chunkFileNames: '[name]-[hash].cjs',
    dynamicImportInCjs: false,
    codeSplitting: { groups: [{ name: 'start', tags: ['$initial'] }] },
  });
  // Lambda imports the handler's file, and Node would scan a CommonJS one for its exports.
  const index = [
    "const main = process.getBuiltinModule('node:module').createRequire(import.meta.url)('./main.cjs');",
    ...names
      .map((name) => JSON.stringify(name))
      .map((name, n) => `const _${n} = main[${name}]; export { _${n} as ${name} };`),
  ];
  writeFileSync(join(directory, 'index.mjs'), `${index.join('\n')}\n`);
  return names;
}

const describe = ({ message }: Error): string =>
  stripVTControlCharacters(message).replace(', treating it as an external dependency', '');

// A package that is left out may be one that only `import` can load. A top-level `await` needs an ES module too.
const building = singleFile || external.length > 0 ? asModule() : asCommonJs().catch(asModule);
const reply: BundlerReply = await building.then(
  (exports) => ({ exports }),
  (error: Error & { errors?: Error[] }) => ({ error: (error.errors ?? [error]).map(describe).join('\n') }),
);
console.log(JSON.stringify(reply));

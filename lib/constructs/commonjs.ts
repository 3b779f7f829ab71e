// Node loads CommonJS faster than ES modules: it reads each file at once, and builds no namespace of a built-in module,
// which for node:http loads a whole WebSocket client. But esbuild splits only ES modules, so they are converted after.
import { appendFileSync, mkdtempSync, readdirSync, realpathSync, rmSync, writeFileSync } from 'node:fs';
import { basename, join, resolve } from 'node:path';
import { type BuildOptions, buildSync, type Metafile } from 'esbuild';

const MAIN = 'main';

/**
 * Bundles as CommonJS behind an index.mjs, with one chunk for all that loads at the start.
 * It gives nothing for code that needs to be an ES module, as for a top-level `await`.
 */
export function buildAsCommonJs(file: string, directory: string, options: BuildOptions): Metafile | undefined {
  const scratch = realpathSync(mkdtempSync(`${directory}-`));
  const [split, merged] = [join(scratch, 'split'), join(scratch, 'merged')];
  // The first pass has kept the names and shaken the tree. Chunks are named by their paths, which must not vary.
  const again = { ...options, keepNames: false, ignoreAnnotations: true, absWorkingDir: scratch };
  try {
    const first = buildSync({
      ...options,
      entryPoints: { [MAIN]: file },
      outdir: split,
      supported: { 'top-level-await': false, 'import-meta': false },
      logOverride: { 'empty-import-meta': 'error' },
    }).metafile as Metafile;
    const main = Object.keys(first.outputs).find((path) => basename(path) === `${MAIN}.mjs`) as string;
    gatherEagerChunks(first, main);
    buildSync({ ...again, entryPoints: [resolve(main)], outdir: merged, outExtension: { '.js': '.cjs' } });
    buildSync({
      ...again,
      entryPoints: readdirSync(merged).map((name) => join(merged, name)),
      outdir: directory,
      outExtension: { '.js': '.cjs' },
      loader: { '.cjs': 'js' },
      format: 'cjs',
      bundle: false,
      splitting: false,
      external: undefined,
      supported: { 'dynamic-import': false },
      banner: { js: '"use strict";' },
    });
    const names = (first.outputs[main]?.exports ?? []).map((name) => JSON.stringify(name));
    const index = [
      `const main = process.getBuiltinModule('node:module').createRequire(import.meta.url)('./${MAIN}.cjs');`,
      ...names.map((name, n) => `const _${n} = main[${name}]; export { _${n} as ${name} };`),
    ];
    writeFileSync(join(directory, 'index.mjs'), `${index.join('\n')}\n`);
    return first;
  } catch {
    // A fault in the code itself fails the ES build too, which reports it.
    return undefined;
  } finally {
    rmSync(scratch, { recursive: true });
  }
}

/** esbuild makes a chunk for each set of entries that share code. Once every entry imports the main one, they become one. */
function gatherEagerChunks({ outputs }: Metafile, main: string): void {
  for (const [path, { entryPoint }] of Object.entries(outputs)) {
    if (entryPoint && path !== main) appendFileSync(resolve(path), `import "./${basename(main)}";`);
  }
}

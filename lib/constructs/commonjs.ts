// Bundles a handler as CommonJS behind an index.mjs. Node loads that faster than ES modules: it reads each file at once,
// and builds no namespace of a built-in module, which for node:http loads a whole WebSocket client.
// This is a program of its own, because both bundlers are asynchronous here and a construct cannot wait.
import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import * as esbuild from 'esbuild';
import * as rolldown from 'rolldown';

export interface CommonJsJob {
  file: string;
  directory: string;
  options: esbuild.BuildOptions;
}

const REPLY = 3;
const SDK = /^@(aws-sdk|smithy)\//;

/** Leaves the SDK to Rolldown, as esbuild would load its XML and query protocols at the start for a rare path's sake. */
const withoutSdk: esbuild.Plugin = {
  name: 'without-sdk',
  setup({ onResolve, onLoad, resolve }) {
    onResolve({ filter: SDK }, async ({ path: name, resolveDir, kind, pluginData }) => {
      if (pluginData) return undefined;
      const { path } = await resolve(name, { resolveDir, kind: 'import-statement', pluginData: true });
      if (!path.includes('dist-es')) return undefined;
      // Rolldown would not follow a `require`, so that gets a module which imports the same copy.
      return kind === 'require-call' ? { path, namespace: 'required' } : { path, external: true };
    });
    onLoad({ filter: /./, namespace: 'required' }, ({ path }) => ({
      contents: `export * from ${JSON.stringify(path)}`,
    }));
    onResolve({ filter: /./, namespace: 'required' }, ({ path }) => ({ path, external: true }));
  },
};

const { file, directory, options } = JSON.parse(process.argv[2] as string) as CommonJsJob;
const scratch = mkdtempSync(`${directory}-`);
try {
  // The handler's own code means what esbuild says. Rolldown reads TypeScript and tsconfig.json a little otherwise.
  const { metafile } = await esbuild.build({
    ...options,
    entryPoints: { main: file },
    outdir: scratch,
    supported: { 'top-level-await': false, 'import-meta': false },
    logOverride: { 'empty-import-meta': 'error' },
    plugins: [withoutSdk],
  });
  const { output } = await rolldown.build({
    input: join(scratch, 'main.mjs'),
    platform: 'node',
    tsconfig: false,
    resolve: { mainFields: options.mainFields },
    external: options.external,
    logLevel: 'silent',
    output: {
      dir: directory,
      format: 'cjs',
      strict: true,
      exports: 'named',
      minify: true,
      keepNames: true,
      entryFileNames: 'main.cjs',
      // Not by name, since esbuild's names vary with the project's folder.
      chunkFileNames: 'chunk-[hash].cjs',
      dynamicImportInCjs: false,
      codeSplitting: { groups: [{ name: 'start', tags: ['$initial'] }] },
    },
  });
  const names = output[0].exports.map((name) => JSON.stringify(name));
  const index = [
    "const main = process.getBuiltinModule('node:module').createRequire(import.meta.url)('./main.cjs');",
    ...names.map((name, n) => `const _${n} = main[${name}]; export { _${n} as ${name} };`),
  ];
  writeFileSync(join(directory, 'index.mjs'), `${index.join('\n')}\n`);
  // On a descriptor of its own, since a preloaded module may print anything.
  writeFileSync(REPLY, JSON.stringify(metafile));
} finally {
  rmSync(scratch, { recursive: true });
}

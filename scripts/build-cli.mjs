// Replaces the compiled command with a bundle of it: loading the AWS SDK file by file takes over half a command's time.
import { chmodSync, mkdirSync, readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { relative, resolve, sep } from 'node:path';
import { build, transform } from 'esbuild';

const CHUNKS = 'dist/cli';
const fromBundle = (path) => relative(CHUNKS, path).replaceAll(sep, '/');

const inPlace = {
  name: 'in-place',
  setup({ onResolve, onLoad }) {
    // The simulators start workers and load packages from where they are installed.
    onResolve({ filter: /^\.\..*\/local\/index\.js$/ }, ({ path, resolveDir }) => ({
      path: fromBundle(resolve(resolveDir, path)),
      external: true,
    }));
    // The console's page lies beside its server's own file.
    onLoad({ filter: /dist.lib.console.server\.js$/ }, ({ path }) => {
      const ownUrl = `new URL('${fromBundle(path)}', import.meta.url)`;
      return { contents: readFileSync(path, 'utf8').replaceAll('import.meta.url', ownUrl) };
    });
  },
};

const common = { platform: 'node', target: 'node20', minifyWhitespace: true, minifySyntax: true };
const { metafile, outputFiles } = await build({
  ...common,
  entryPoints: { main: 'dist/bin/cli.js' },
  outdir: CHUNKS,
  outExtension: { '.js': '.cjs' },
  bundle: true,
  splitting: true,
  format: 'esm',
  mainFields: ['module', 'main'],
  external: ['iovalkey'],
  metafile: true,
  write: false,
  plugins: [inPlace],
});

// Node loads CommonJS faster, but esbuild splits only ES modules, so each chunk is converted after.
rmSync(CHUNKS, { recursive: true, force: true });
mkdirSync(CHUNKS);
await Promise.all(
  outputFiles.map(async ({ path, text }) => {
    const source = text.replaceAll('import.meta.url', "require('node:url').pathToFileURL(__filename).href");
    // The simulators stay ES modules, which only import() loads on every Node.
    const supported = { 'dynamic-import': text.includes('/local/index.js') };
    const { code } = await transform(source, { ...common, format: 'cjs', supported, banner: '"use strict";' });
    writeFileSync(path, code);
  }),
);
writeFileSync(
  'dist/bin/cli.js',
  "#!/usr/bin/env node\nimport { createRequire } from 'node:module';\ncreateRequire(import.meta.url)('../cli/main.cjs');\n",
);

const packages = new Set(
  Object.keys(metafile.inputs).flatMap((path) => path.match(/.*node_modules\/(@[^/]+\/)?[^/]+/)?.[0] ?? []),
);
const notices = [...packages].sort().map((folder) => {
  const { name, license } = JSON.parse(readFileSync(`${folder}/package.json`, 'utf8'));
  const file = readdirSync(folder).find((entry) => /^licen[sc]e/i.test(entry));
  return `${name} (${license})\n\n${file ? readFileSync(`${folder}/${file}`, 'utf8') : ''}`;
});
writeFileSync(`${CHUNKS}/LICENSES.txt`, notices.join('\n\n'));
chmodSync('dist/bin/cli.js', 0o755);

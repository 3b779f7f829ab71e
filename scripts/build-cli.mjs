// Replaces the compiled command with a bundle of it: loading the AWS SDK file by file takes over half a command's time.
import { chmodSync, readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { dirname, relative, resolve, sep } from 'node:path';
import { build } from 'rolldown';

const CHUNKS = 'dist/cli';
const fromBundle = (path) => relative(CHUNKS, path).replaceAll(sep, '/');

const inPlace = {
  name: 'in-place',
  // The simulators start workers and load packages from where they are installed.
  resolveId: {
    filter: { id: /^\.\..*\/local\/index\.js$/ },
    handler: (path, importer) => ({ id: fromBundle(resolve(dirname(importer), path)), external: 'absolute' }),
  },
  // The console's page lies beside its server's own file.
  transform: {
    filter: { id: /dist.lib.console.server\.js$/ },
    handler: (code, path) => code.replaceAll('import.meta.url', `new URL('${fromBundle(path)}', import.meta.url)`),
  },
};

// Node loads CommonJS faster than ES modules.
const { output } = await build({
  input: 'dist/bin/cli.js',
  platform: 'node',
  resolve: { mainFields: ['module', 'main'] },
  external: ['iovalkey'],
  plugins: [inPlace],
  output: {
    dir: CHUNKS,
    cleanDir: true,
    format: 'cjs',
    strict: true,
    entryFileNames: 'main.cjs',
    chunkFileNames: '[name]-[hash].cjs',
    minify: true,
    keepNames: true,
  },
});
writeFileSync(
  'dist/bin/cli.js',
  "#!/usr/bin/env node\nimport { createRequire } from 'node:module';\ncreateRequire(import.meta.url)('../cli/main.cjs');\n",
);

const inputs = output.flatMap(({ moduleIds = [] }) => moduleIds);
const packages = new Set(inputs.flatMap((path) => path.match(/.*node_modules[\\/](@[^\\/]+[\\/])?[^\\/]+/)?.[0] ?? []));
const notices = [...packages].sort().map((folder) => {
  const { name, license } = JSON.parse(readFileSync(`${folder}/package.json`, 'utf8'));
  const file = readdirSync(folder).find((entry) => /^licen[sc]e/i.test(entry));
  return `${name} (${license})\n\n${file ? readFileSync(`${folder}/${file}`, 'utf8') : ''}`;
});
writeFileSync(`${CHUNKS}/LICENSES.txt`, notices.join('\n\n'));
chmodSync('dist/bin/cli.js', 0o755);

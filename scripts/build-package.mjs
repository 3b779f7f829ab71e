// Builds what is published: dist/ afresh, and in dist/cjs/ a CommonJS copy of the public exports.
// The copy is for Jest and tsx in a CommonJS project, which cannot require the ES modules. Bundlers never take it.
import { execSync } from 'node:child_process';
import { cpSync, existsSync, readdirSync, readFileSync, rmSync, statSync, writeFileSync } from 'node:fs';
import { relative, sep } from 'node:path';
import { build } from 'esbuild';

/** Dependencies that have no CommonJS form, and so go into the copy. */
const ESM_ONLY = ['p-limit', 'yocto-queue'];

const { exports: subpaths } = JSON.parse(readFileSync('package.json', 'utf8'));
const common = { bundle: true, platform: 'node', target: 'node20', outbase: 'dist', outdir: 'dist/cjs' };

async function publicModules() {
  const entryPoints = Object.values(subpaths).flatMap(({ module }) => module ?? []);
  const options = { ...common, entryPoints, format: 'esm', packages: 'external', write: false, metafile: true };
  return Object.keys((await build(options)).metafile.inputs);
}

const fileByFile = {
  name: 'file-by-file',
  setup({ onResolve, onLoad }) {
    onResolve({ filter: /./ }, ({ path, kind }) =>
      kind === 'entry-point' || ESM_ONLY.includes(path) ? undefined : { path, external: true },
    );
    // A module finds child programs and handlers from its own URL, and those are beside the original.
    onLoad({ filter: /\.js$/ }, ({ path }) => {
      const toOriginal = JSON.stringify(relative(`dist/cjs/${relative('dist', path)}`, path).replaceAll(sep, '/'));
      const url = `require('node:url').pathToFileURL(require('node:path').join(__filename, ${toOriginal})).href`;
      const source = readFileSync(path, 'utf8');
      return source.includes('import.meta.url') ? { contents: `const ORIGINAL_URL = ${url};\n${source}` } : undefined;
    });
  },
};

// In a clone, `npx onceflow` runs this too, and would take dist/ from under a running `onceflow local`.
if (process.env.npm_command === 'exec' && existsSync('dist/bin/cli.js')) process.exit(0);

rmSync('dist', { recursive: true, force: true });
execSync('npm run -s build', { stdio: ['ignore', 2, 2] });
await build({
  ...common,
  entryPoints: await publicModules(),
  format: 'cjs',
  define: { 'import.meta.url': 'ORIGINAL_URL' },
  supported: { 'dynamic-import': false },
  plugins: [fileByFile],
});
cpSync('dist/lib', 'dist/cjs/lib', {
  recursive: true,
  filter: (path) => path.endsWith('.d.ts') || statSync(path).isDirectory(),
});
for (const name of ESM_ONLY) {
  const licence = readdirSync(`node_modules/${name}`).find((file) => /^license/i.test(file));
  cpSync(`node_modules/${name}/${licence}`, `dist/cjs/licenses/${name}.txt`);
}
writeFileSync('dist/cjs/package.json', '{ "type": "commonjs" }\n');

import { spawnSync } from 'node:child_process';
import { hash } from 'node:crypto';
import { mkdirSync, rmSync, writeFileSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { fileURLToPath } from 'node:url';
import { Stack, Stage } from 'aws-cdk-lib';
import type { Construct } from 'constructs';
import { type BuildOptions, buildSync, type Metafile } from 'esbuild';
import { summarize } from '../contract/errors.js';
import { PACKAGE_ROOT } from '../local/package-root.js';
import type { CommonJsJob } from './commonjs.js';
import { refuse } from './settings.js';

/** A TypeScript or JavaScript file. A `.js` name also finds its `.ts` source. */
export type Entry = string | URL;

export interface BundleOptions {
  /** Whether the store has a cache, whose client is otherwise left out. */
  cache?: boolean;
  /** Packages to leave out, such as those that a layer provides. */
  external?: string[];
  /** Puts everything in index.mjs, so that nothing loads on demand. */
  singleFile?: boolean;
}

export interface Bundle {
  /** Holds index.mjs and its chunks. */
  directory: string;
  /** The entry's exports. Absent if the CDK CLI asked for no bundles, as it does for `ls` and `destroy`. */
  exports?: string[];
}

const CACHE_CLIENT = 'iovalkey';

const BUILD = {
  bundle: true,
  platform: 'node',
  // Lambda has Node 24, but the local runtime loads the same bundles on Node 20.
  target: 'node20',
  format: 'esm',
  minify: true,
  // Step Functions matches errors by name, and many errors take theirs from their class.
  keepNames: true,
  mainFields: ['module', 'main'],
  outExtension: { '.js': '.mjs' },
  metafile: true,
  logLevel: 'silent',
} satisfies BuildOptions;

// CommonJS dependencies call require(), which an ES module lacks.
const REQUIRE =
  "import{createRequire as __createRequire}from'node:module';const require=__createRequire(import.meta.url);";

/** Bundles an entry into the cloud assembly's folder, with the AWS SDK that it was tested with. */
export function bundle(scope: Construct, entry: Entry, options: BundleOptions = {}): Bundle {
  const file = typeof entry === 'string' ? resolve(entry) : fileURLToPath(entry);
  const name = hash('sha256', JSON.stringify([file, options])).slice(0, 16);
  const directory = resolve(Stage.of(scope)?.outdir ?? 'cdk.out', 'bundles', name);
  rmSync(directory, { recursive: true, force: true });
  mkdirSync(directory, { recursive: true });
  if (!Stack.of(scope).bundlingRequired) {
    writeFileSync(join(directory, 'index.mjs'), "throw new Error('This stack was synthesized without bundling.');\n");
    return { directory };
  }

  const { external = [], cache, singleFile } = options;
  const common = { ...BUILD, external: cache ? external : [...external, CACHE_CLIENT], splitting: !singleFile };
  const buildAsModule = (): Metafile => {
    try {
      return buildSync({ ...common, entryPoints: { index: file }, outdir: directory, banner: { js: REQUIRE } })
        .metafile;
    } catch (error) {
      return refuse(scope, `${file} cannot be bundled. ${summarize(error).message}`);
    }
  };
  // A package that is left out may be one that only `import` can load.
  const metafile =
    (!singleFile && external.length === 0 && buildAsCommonJs({ file, directory, options: common })) || buildAsModule();
  if (!cache && !external.includes(CACHE_CLIENT) && importsCacheClientItself(metafile)) {
    return bundle(scope, entry, { ...options, cache: true });
  }
  const [, index] = Object.entries(metafile.outputs).find(([path]) => /(^|\/)(index|main)\.mjs$/.test(path)) ?? [];
  return { directory, exports: index?.exports ?? [] };
}

/** Gives nothing for code that needs to be an ES module. A fault in the code fails the ES build too, which reports it. */
function buildAsCommonJs(job: CommonJsJob): Metafile | undefined {
  const program = join(PACKAGE_ROOT, 'dist/lib/constructs/commonjs.js');
  const { output } = spawnSync(process.execPath, [program, JSON.stringify(job)], {
    stdio: ['ignore', 'ignore', 'ignore', 'pipe'],
    maxBuffer: Infinity,
    encoding: 'utf8',
  });
  return output?.[3] ? JSON.parse(output[3]) : undefined;
}

function importsCacheClientItself({ inputs }: Metafile): boolean {
  return Object.entries(inputs).some(
    ([file, { imports }]) =>
      !/lib\/runtime\/valkey\.[jt]s$/.test(file) && imports.some(({ path }) => path === CACHE_CLIENT),
  );
}

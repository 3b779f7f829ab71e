import { execFileSync } from 'node:child_process';
import { hash } from 'node:crypto';
import { mkdirSync, rmSync, writeFileSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { fileURLToPath } from 'node:url';
import { Stack, Stage } from 'aws-cdk-lib';
import type { Construct } from 'constructs';
import { PACKAGE_ROOT } from '../local/package-root.js';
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

export interface BundlerJob extends BundleOptions {
  file: string;
  directory: string;
}

export type BundlerReply = { exports: string[] } | { error: string };

const BUNDLER = join(PACKAGE_ROOT, 'dist/lib/constructs/bundler.js');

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

  const job: BundlerJob = { ...options, file, directory };
  const reply: BundlerReply = JSON.parse(
    execFileSync(process.execPath, [BUNDLER, JSON.stringify(job)], { encoding: 'utf8' }),
  );
  if ('error' in reply) return refuse(scope, `${file} cannot be bundled. ${reply.error}`);
  return { directory, exports: reply.exports };
}

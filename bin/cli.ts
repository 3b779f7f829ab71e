#!/usr/bin/env node
import nodeModule from 'node:module';
import { join } from 'node:path';

// From Node 22, compiled code is kept for the next command. Not in a shared /tmp: it runs with the user's credentials.
const { XDG_CACHE_HOME, HOME } = process.env;
const caches = XDG_CACHE_HOME || (HOME && join(HOME, '.cache'));
const { enableCompileCache } = nodeModule as { enableCompileCache?(folder: string): unknown };
if (caches) enableCompileCache?.(join(caches, 'onceflow', 'compiled'));

// No top-level await, as the build makes this CommonJS. A command that never returns must not pass for done.
process.exitCode = 1;
void import('../lib/cli/program.js').then(async ({ run }) => {
  process.exitCode = await run(process.argv.slice(2));
});

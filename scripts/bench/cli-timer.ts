// Runs a command as a process of its own, and takes its time, its peak memory and its requests.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { join } from 'node:path';
import { text } from 'node:stream/consumers';
import { goOffline } from '../../lib/local/offline-env.js';
import { PACKAGE_ROOT } from '../../lib/local/package-root.js';
import type { TestApp } from '../../lib/testing/index.js';
import { spreadOf } from './figures.js';

export interface Timing {
  medianMs: number;
  minMs?: number;
  maxMs?: number;
  peakMegabytes: number;
  requests?: number;
}

export interface Trial {
  /** Its arguments, in which `{n}` is the number of the run. */
  command: string;
  /** What it must print, so that a command that did nothing has no time. */
  prints: string | RegExp;
  /** Its exit status. Default 0. */
  code?: number;
  /** Brings about what one run needs, outside the time. */
  before?: (run: number) => Promise<unknown>;
  /** It is long, or changes what it works on, and so runs once. */
  once?: boolean;
  /** It is timed until its first line, and then stopped. */
  serves?: boolean;
}

// On Linux `maxRSS` starts from the parent's, and the process's own status does not.
const REPORT_PEAK = `const fs = process.getBuiltinModule('fs');
process.on('exit', () => {
  const status = process.platform === 'linux' ? fs.readFileSync('/proc/self/status', 'utf8') : '';
  fs.writeSync(2, '\\n' + (/VmHWM:\\s*(\\d+)/.exec(status)?.[1] ?? process.resourceUsage().maxRSS));
});`;

async function run(app: TestApp, cwd: string, trial: Trial, n: number): Promise<{ ms: number; kilobytes: number }> {
  const args = trial.command.replaceAll('{n}', String(n)).split(' ');
  const probe = n === 0 ? [`--import=data:text/javascript,${encodeURIComponent(REPORT_PEAK)}`] : [];
  const env = Object.assign(goOffline({ ...process.env }), app.env, { XDG_STATE_HOME: cwd });
  const began = performance.now();
  const child = spawn(process.execPath, [...probe, join(PACKAGE_ROOT, 'dist/bin/cli.js'), ...args], { cwd, env });
  let [stdout, readyAt] = ['', 0];
  child.stdout.setEncoding('utf8').on('data', (chunk: string) => {
    if (trial.serves && stdout === '') {
      readyAt = performance.now();
      child.kill('SIGINT');
    }
    stdout += chunk;
  });
  const [stderr, [code]] = await Promise.all([text(child.stderr), once(child, 'close')]);
  const ms = Math.round((readyAt || performance.now()) - began);
  const printed = typeof trial.prints === 'string' ? stdout.includes(trial.prints) : trial.prints.test(stdout);
  if (code !== (trial.code ?? 0) || !printed) {
    throw new Error(`onceflow ${args.join(' ')} ended with ${code}: ${stdout.slice(-1000)}${stderr}`);
  }
  return { ms, kilobytes: Number(stderr.split('\n').at(-1)) };
}

/** A first run warms the simulators, and gives the memory and the requests, as counting those takes time. */
export async function timeOf(app: TestApp, cwd: string, trial: Trial, runs: number): Promise<Timing> {
  await trial.before?.(0);
  let requests = 0;
  const stopCounting = trial.once ? undefined : app.faults.observe(({ caller }) => void (caller || requests++));
  const first = await run(app, cwd, trial, 0).finally(stopCounting);
  const peakMegabytes = Math.round(first.kilobytes / 1024);
  if (trial.once) return { medianMs: first.ms, peakMegabytes };
  const times: number[] = [];
  for (let n = 1; n <= runs; n++) {
    await trial.before?.(n);
    times.push((await run(app, cwd, trial, n)).ms);
  }
  const [minMs, maxMs] = [Math.min(...times), Math.max(...times)];
  return { medianMs: spreadOf(times).median, minMs, maxMs, peakMegabytes, requests };
}

import { mkdtemp, rm } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { basename, join, resolve } from 'node:path';
import { ENV } from '../../contract/settings.js';
import { goOffline } from '../../local/offline-env.js';
import { connect } from '../../operations/deployment.js';
import { Refused } from '../../operations/errors.js';
import { checkFile } from '../../payments/files/index.js';
import type { Payment } from '../../payments/payment.js';
import { type Output, styled } from '../output.js';
import { sandboxOf } from '../sandbox.js';
import type { Session } from '../session.js';
import { counted, tally } from '../views/words.js';
import { CallCounter } from './evidence.js';
import { writeSample } from './sample.js';
import { causeIncident, recover, type Stage } from './story.js';

const REJECTS_SHOWN = 10;
// With this many payments, the retries of an outage would take longer than the rest of the story.
const MANY_PAYMENTS = 200;
// No timeout is part of the story, so a slow machine should meet none.
const PATIENT = { maxTimeoutSeconds: 30, startGraceSeconds: 600 };

/** `npm run` moves to the package's folder, and notes where it was typed. */
const typedIn = (): string => (process.env.npm_lifecycle_event === 'demo' && process.env.INIT_CWD) || process.cwd();

export async function demo(
  session: Session,
  file: string | undefined,
  options: { console?: boolean },
): Promise<boolean> {
  return onStage(session, file, async (stage) => {
    if (options.console) return (await import('./hand-over.js')).handOver(session, stage);
    await causeIncident(stage);
    const verdict = await recover(stage);
    session.out.json(verdict);
    return verdict.ok;
  });
}

/** Runs `play` with the app started and the file read, and clears up after it. */
async function onStage(
  session: Session,
  file: string | undefined,
  play: (stage: Stage) => Promise<boolean>,
): Promise<boolean> {
  const { out } = session;
  const signal = session.interruption();
  const folder = await mkdtemp(join(tmpdir(), 'onceflow-demo-'));
  try {
    const path = file === undefined ? await writeSample(folder) : resolve(typedIn(), file);
    out.page.line(styled('bold', 'Each payment goes through three steps: invoice → charge → receipt.'));
    const payments = await readPayments(out, path);
    out.page.line(
      styled('dim', 'Starting the CDK app on this machine: its real handlers and state machine, on simulators.'),
    );

    const calls = new CallCounter();
    goOffline(process.env);
    const { startLocal } = await import('../../local/index.js');
    const app = await startLocal({
      settings: { ...PATIENT, ...(payments.length > MANY_PAYMENTS && { maxRetries: 0 }) },
      onLog: ({ text }) => calls.read(text),
    });
    try {
      Object.assign(process.env, app.env);
      const deployment = await connect({ env: app.env[ENV.env] as string });
      return await play({
        out,
        variables: app.env,
        deployment,
        sandbox: sandboxOf(deployment),
        calls,
        signal,
        path,
        payments,
      });
    } finally {
      await app.stop();
    }
  } finally {
    await rm(folder, { recursive: true, force: true });
  }
}

async function readPayments({ page }: Output, path: string): Promise<Payment[]> {
  const { payments, rejected, repeated, error } = await checkFile(path);
  if (error) throw new Refused(error);
  const leftOut = tally({ rejected: rejected.length, repeated });
  page.line(`${basename(path)} holds ${counted(payments.length, 'payment')}.`, leftOut && ` Other rows: ${leftOut}.`);
  for (const { line, reason } of rejected.slice(0, REJECTS_SHOWN)) page.indented(3).line(`Line ${line}: ${reason}`);
  if (rejected.length > REJECTS_SHOWN) page.indented(3).line('…and more. onceflow check lists all.');
  if (payments.length === 0)
    throw new Refused(`${basename(path)} has no payment that can be made, so there is nothing to show.`);
  return payments;
}

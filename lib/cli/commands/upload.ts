import { commandLine } from '../../operations/command-line.js';
import { WrongUsage } from '../../operations/errors.js';
import { awaitUpload, type SentFile, sendFiles, type UploadOutcome } from '../../operations/upload.js';
import { styled } from '../output.js';
import type { Session } from '../session.js';
import { uploadProgress } from '../views/upload.js';

interface Options {
  wait?: boolean;
  timeout?: number;
  workflow?: string;
}

const MAX_TIMER_MS = 2 ** 31 - 1;

export async function upload(
  session: Session,
  paths: string[],
  { wait, timeout, workflow }: Options,
): Promise<boolean> {
  if (timeout && !wait) throw new WrongUsage('--timeout needs --wait.');
  const { out } = session;
  const deployment = await session.deployment();
  const files: (SentFile & Partial<UploadOutcome>)[] = [];
  const sources = paths.map((path) => ({ path }));
  for await (const sent of sendFiles(deployment, sources, workflow)) {
    files.push(sent);
    out.page.line(`Uploaded ${sent.name}.`);
  }
  if (!wait) {
    out.json({ files });
    return true;
  }

  const timeUp = new AbortController();
  if (timeout) setTimeout(() => timeUp.abort(), Math.min(timeout * 1000, MAX_TIMER_MS)).unref();
  const signal = AbortSignal.any([session.interruption(), timeUp.signal]);
  let done = true;
  const advise = (advice: string, command: string, operands?: string[]): void => {
    done = false;
    out.page.indented().line(`${advice}: `, styled('cyan', commandLine(deployment, command, operands)));
  };
  for (const file of files) {
    const outcome = await awaitUpload(deployment, file, {
      signal,
      onProgress: (now) => out.progress(`${file.name}: ${uploadProgress(now)}`),
    });
    const { upload: read, failed, unknown, setAside, stopped } = Object.assign(file, outcome);
    out.page.line(`${file.name}: ${uploadProgress(outcome)}`);
    if (read?.state === 'unreadable') done = false;
    if (read && read.counts.rejected + read.counts.conflicting > 0) advise('See the rows left out', 'files', [read.id]);
    if (stopped === 'set aside') advise('The file went to a dead-letter queue. See why', 'dlq list');
    else if (setAside > 0) advise('See why rows were set aside', 'dlq list');
    if (stopped && stopped !== 'set aside') advise('The wait has ended, and the pipeline goes on', 'status');
    else if (failed + unknown > 0) advise('See where and why', 'status');
  }
  out.json({ files });
  return done;
}

import { createReadStream } from 'node:fs';
import { access, constants, stat } from 'node:fs/promises';
import { basename } from 'node:path';
import { PutObjectCommand, S3Client } from '@aws-sdk/client-s3';
import type { IntakePart } from '../contract/deployment.js';
import { findUpload, newUploadKey, type Upload } from '../intake/uploads.js';
import { retrying } from '../runtime/aws.js';
import { withinScope } from '../runtime/scope.js';
import type { WorkflowId } from '../runtime/workflow-records.js';
import { type Deployment, partsOf } from './deployment.js';
import { Refused, WrongUsage } from './errors.js';
import { checkChoice } from './filter.js';
import { keyedRows, SetAside } from './set-aside.js';
import { type Controls, pause } from './streams.js';
import { type Endings, noEndings, Watch } from './watch.js';

export interface SentFile {
  name: string;
  workflow: string;
  bucket: string;
  key: string;
}

export interface UploadProgress extends Endings {
  /** Absent until the pipeline has begun to read the file. */
  upload?: Upload;
  /** Rows that went to a dead-letter queue. */
  setAside: number;
}

export interface UploadOutcome extends UploadProgress {
  /** Why it returned before each workflow had ended. `set aside`: the file went to a dead-letter queue. */
  stopped?: 'interrupted' | 'no progress' | 'set aside';
}

// What one PUT takes.
const MAX_FILE_BYTES = 5 * 1024 ** 3;
const SLOWEST_BYTES_PER_MS = 50;
const MAX_WATCHED = 500;
// Longer than any one retry of the pipeline's.
const PATIENCE_MS = 40 * 60_000;

function intakeOf(deployment: Deployment, workflow: string | undefined): IntakePart {
  const intakes = partsOf(deployment, 'intake');
  const names = intakes.map((intake) => intake.workflow);
  checkChoice('workflow that takes files named', workflow, names);
  const [intake, other] = intakes.filter((each) => workflow === undefined || each.workflow === workflow);
  if (!intake) throw new Refused(`The environment ${deployment.env} takes no files.`);
  if (other && !workflow) throw new WrongUsage(`Say whose files these are, with --workflow: ${names.join(', ')}.`);
  return intake;
}

async function sizeOf(path: string): Promise<number> {
  const stats = await access(path, constants.R_OK).then(
    () => stat(path),
    ({ code }: NodeJS.ErrnoException) => (code === 'ENOENT' ? 'does not exist' : `cannot be read (${code})`),
  );
  const refuse = (problem: string): never => {
    throw new Refused(`${path} ${problem}. Nothing was uploaded.`);
  };
  if (typeof stats === 'string') return refuse(stats);
  if (!stats.isFile()) return refuse('is not a file');
  return stats.size > MAX_FILE_BYTES ? refuse('is larger than 5 GiB') : stats.size;
}

/** Puts files in the intake's bucket, each under a key of its own. It checks all of them before it sends the first. */
export async function* sendFiles(
  deployment: Deployment,
  files: readonly { path: string; name?: string }[],
  workflow?: string,
): AsyncGenerator<SentFile> {
  const { bucket, workflow: owner } = intakeOf(deployment, workflow);
  const sizes = await Promise.all(files.map(({ path }) => sizeOf(path)));
  // A checksum would make the SDK wrap the stream in an encoding that not every S3 speaks. TLS guards the bytes.
  const client = new S3Client({ ...deployment.clientConfig, requestChecksumCalculation: 'WHEN_REQUIRED' });
  for (const [index, { path, name = basename(path) }] of files.entries()) {
    const target = { Bucket: bucket, Key: newUploadKey(name), ContentLength: sizes[index] as number };
    const attemptMs = 10_000 + target.ContentLength / SLOWEST_BYTES_PER_MS;
    const put = (limit: { abortSignal: AbortSignal }): Promise<unknown> =>
      client.send(new PutObjectCommand({ ...target, Body: createReadStream(path) }), limit);
    await withinScope({ retryUntil: Date.now() + 2 * attemptMs }, () => retrying('S3', put, attemptMs));
    yield { name, workflow: owner, bucket, key: target.Key };
  }
}

/** Waits until a file is read, and each of its workflows, new or known, has finished, failed or been set aside. */
export async function awaitUpload(
  deployment: Deployment,
  sent: SentFile,
  { signal, onProgress }: Controls<UploadProgress> = {},
): Promise<UploadOutcome> {
  const { table } = deployment.store;
  const progress: UploadProgress = { ...noEndings(), setAside: 0 };
  const dead = new SetAside(deployment, sent, signal);
  const stopped = (): UploadOutcome => ({ ...progress, stopped: signal?.aborted ? 'interrupted' : 'no progress' });
  const began = Date.now();
  for (;;) {
    progress.upload = await findUpload(table, sent);
    onProgress?.(progress);
    if (progress.upload && progress.upload.state !== 'reading') break;
    const waitedMs = Date.now() - began;
    if (signal?.aborted || waitedMs > PATIENCE_MS) return stopped();
    if (dead.file) return { ...progress, stopped: 'set aside' };
    await Promise.all([pause(Math.min(100 + waitedMs / 10, 2000), signal), dead.lookForFile(waitedMs)]);
  }

  const { id, workflow } = progress.upload;
  const rows = new Map<string, number>();
  const count = (ending: keyof Endings | 'setAside', { key }: WorkflowId): void => {
    rows.delete(key);
    progress[ending]++;
    onProgress?.(progress);
  };
  const watch = new Watch(deployment, count, (awaited) => {
    const isDead = dead.rows.has(rows.get(awaited.key) as number);
    if (isDead) count('setAside', awaited);
    return !isDead;
  });
  const drainTo = async (size: number): Promise<boolean> => {
    const enough = (): boolean => watch.size <= size || watch.quietMs > PATIENCE_MS;
    await watch.until(enough, signal, () => dead.lookForRows(watch.quietMs));
    return watch.size <= size;
  };
  for await (const [key, row] of keyedRows(deployment, id)) {
    rows.set(key, row);
    watch.add({ workflow, key });
    if (watch.size >= MAX_WATCHED && !(await drainTo(MAX_WATCHED / 2))) return stopped();
  }
  if (!(await drainTo(0))) return stopped();
  // A conflict between two files that raced shows only now.
  return { ...progress, upload: await findUpload(table, sent) };
}

// What each view reads, by the last part of its address. The page takes its types from here.
import * as operations from '../operations/index.js';

type Query = Record<string, string | undefined>;
type Deployment = operations.Deployment;

export const pageIn = ({ after }: Query): operations.PageRequest => ({ limit: 50, after });

/** A result, with the command that shows the same. */
async function read<T extends object>(
  result: Promise<T>,
  ...command: Parameters<typeof operations.commandLine>
): Promise<T & { command: string }> {
  return { ...(await result), command: operations.commandLine(...command) };
}

export const READS = {
  overview: (deployment: Deployment) => read(operations.overview(deployment), deployment, 'status'),

  open(deployment: Deployment, query: Query) {
    const filter = operations.filterIn(query);
    const list = operations.listOpen(deployment, filter, pageIn(query));
    return read(list, deployment, 'status', [], { ...filter, list: true });
  },

  key: (deployment: Deployment, { key = '' }: Query) =>
    read(operations.show(deployment, key), deployment, 'show', [key]),

  unknown: (deployment: Deployment, query: Query) =>
    read(operations.listDoubts(deployment, pageIn(query)), deployment, 'status', [], { state: 'unknown', list: true }),

  files: (deployment: Deployment, query: Query) =>
    read(operations.pageOfFiles(deployment, pageIn(query)), deployment, 'files'),

  file: (deployment: Deployment, { id = '', ...query }: Query) =>
    read(operations.pageOfRejects(deployment, id, pageIn(query)), deployment, 'files', [id]),

  'dead-letters'(deployment: Deployment, { queue, error, ...query }: Query) {
    const page = operations.pageOfDeadLetters(deployment, { queue, error }, pageIn(query));
    return read(page, deployment, 'dlq list', queue ? [queue] : [], { error });
  },

  holds: (deployment: Deployment, query: Query) =>
    read(operations.listHolds(deployment, pageIn(query)), deployment, 'hold', [], { list: true }),

  cleanup: (deployment: Deployment) => read(operations.cleanupStatus(deployment), deployment, 'cleanup status'),

  audit: (deployment: Deployment, query: Query) =>
    read(operations.listAudit(deployment, pageIn(query)), deployment, 'audit'),
};

export type Reads = { [Name in keyof typeof READS]: Awaited<ReturnType<(typeof READS)[Name]>> };

// The interfaces that stock Powertools has no counterpart of. Each script but the command line's also runs alone, at larger sizes.
import { execFile } from 'node:child_process';
import { fileURLToPath } from 'node:url';
import { promisify } from 'node:util';
import { benchmarkCli } from './cli.js';
import { type Findings, sized } from './figures.js';
import { benchmarkHttp } from './http.js';
import { benchmarkPublisher, benchmarkPublisherCost, isRight } from './publisher.js';
import type { ReaderFigures } from './reader.js';

/** For a script that reports its children's peak memory, which on Linux starts from their parent's. */
async function alone<Figures>(script: string, sizes: Record<string, number[]>): Promise<Figures> {
  const args = Object.entries(sizes).map(([name, counts]) => `--${name}=${counts.map(sized)}`);
  const file = fileURLToPath(new URL(script, import.meta.url));
  return JSON.parse((await promisify(execFile)(process.execPath, [file, '--json', ...args])).stdout);
}

export const INTERFACES: Record<string, () => Promise<Findings>> = {
  cli: benchmarkCli,
  async http() {
    const { load, firstCallMs, fingerprint } = await benchmarkHttp({ requests: [200, 2000].map(sized) });
    const firstCalls = Object.entries(firstCallMs).map(([through, ms]) => ({ through, ms }));
    return {
      listings: [
        { title: 'HTTP, 16 requests at a time', rows: load },
        { title: "A new process's first HTTP request", rows: firstCalls },
        { title: 'Fingerprinting a JSON body', rows: fingerprint },
      ],
    };
  },
  async publisher() {
    const costs = await benchmarkPublisherCost({ changes: [100, 1000].map(sized) });
    const rows = await benchmarkPublisher({ changes: [100].map(sized) });
    if (!rows.every(isRight)) throw new Error(`The publishers lost or repeated a change: ${JSON.stringify(rows)}`);
    return {
      listings: [
        { title: 'Publishers draining a backlog', rows: costs },
        { title: 'Two publishers at once, undisturbed and with one killed', rows },
      ],
    };
  },
  async reader() {
    const figures = await alone<ReaderFigures[]>('./reader.js', { rows: [100, 100_000, 1_000_000] });
    const rows = figures.map(({ cpuSeconds, rowsPerCpuSecond, ...shown }) => shown);
    return { listings: [{ title: 'The file reader', rows }] };
  },
};

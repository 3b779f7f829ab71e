import { readFileSync, writeFileSync } from 'node:fs';
import { availableParallelism, cpus, loadavg, type } from 'node:os';
import { join } from 'node:path';
import { Command, Option } from 'commander';
import { goOffline } from '../../lib/local/offline-env.js';
import { PACKAGE_ROOT } from '../../lib/local/package-root.js';
import { positiveInteger } from '../support/options.js';
import { paymentsApi } from './api.js';
import { batches, coldReplay, firstRun, memoryReplay } from './calls.js';
import { toSvg } from './chart.js';
import { coldStart } from './cold-start.js';
import { type Findings, shrinkTo } from './figures.js';
import { INTERFACES } from './interfaces.js';
import { type Lab, startLab } from './lab.js';
import { secondUpload, wholePipeline } from './pipeline.js';
import { type Report, toMarkdown } from './report.js';

const COMPARISONS: Record<string, (lab: Lab) => Promise<Findings>> = {
  'first-run': firstRun,
  replay: coldReplay,
  memory: memoryReplay,
  batch: batches,
  'cold-start': coldStart,
  'second-upload': secondUpload,
  pipeline: wholePipeline,
  // Last, since it leaves executions waiting.
  api: paymentsApi,
};

const names = Object.keys({ ...COMPARISONS, ...INTERFACES });
const options = new Command('npm run bench --')
  .description('Measures Onceflow beside stock Powertools, and its other interfaces, on simulated services.')
  .addOption(new Option('--only <name...>', 'run only these').choices(names))
  .option('--percent <n>', 'shrink the sizes and the samples to this share', positiveInteger, 100)
  .option('--json', 'print one JSON document')
  .addOption(new Option('--write', 'put the figures and the chart in docs/performance.md').conflicts('only'))
  .parse()
  .opts<{ only?: string[]; percent: number; json?: boolean; write?: boolean }>();

goOffline(process.env);
shrinkTo(options.percent);
const processor = `${availableParallelism()} cores of ${cpus()[0]?.model.trim()}`;
const shrunk = options.percent === 100 ? '' : `, at ${options.percent}% of the usual sizes`;
const busy =
  (loadavg()[0] ?? 0) > availableParallelism()
    ? '. The machine was overloaded, so the times are inflated and their ratios unreliable'
    : '';
const report: Report = {
  machine: `${processor}, ${type()}, Node ${process.versions.node}, with a load of ${loadavg()[0]?.toFixed(1)} at the start${shrunk}${busy}`,
  comparisons: [],
  listings: [],
};

const chosen = <T>(all: Record<string, T>): [string, T][] =>
  Object.entries(all).filter(([name]) => options.only?.includes(name) ?? true);

async function run(name: string, benchmark: () => Promise<Findings>): Promise<void> {
  const began = performance.now();
  const { comparisons = [], listings = [] } = await benchmark().catch((error): Findings => {
    // The others' figures are still worth having.
    console.error(`${name} failed:`, error);
    process.exitCode = 1;
    return {};
  });
  report.comparisons.push(...comparisons);
  report.listings.push(...listings);
  console.error(`${name}: ${Math.round((performance.now() - began) / 1000)} s`);
}

if (chosen(COMPARISONS).length > 0) {
  const lab = await startLab();
  try {
    for (const [name, benchmark] of chosen(COMPARISONS)) await run(name, () => benchmark(lab));
  } finally {
    await lab.stop();
  }
}
for (const [name, benchmark] of chosen(INTERFACES)) await run(name, benchmark);

console.log(options.json ? JSON.stringify(report) : toMarkdown(report));
if (options.write && !process.exitCode) {
  const page = join(PACKAGE_ROOT, 'docs/performance.md');
  const generated = /(?<=<!-- figures -->\n)[\s\S]*(?=<!-- end of figures -->)/;
  writeFileSync(
    page,
    readFileSync(page, 'utf8').replace(generated, () => `${toMarkdown(report)}\n`),
  );
  writeFileSync(join(PACKAGE_ROOT, 'docs/performance.svg'), toSvg(report.comparisons));
}

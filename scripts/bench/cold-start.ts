// The charge step's synthesized bundle in a fresh process: load it, claim, call the provider, record the result.
import { fingerprintOf } from '../../lib/contract/fingerprint.js';
import type { StepEvent } from '../../lib/contract/step-protocol.js';
import type { Payment } from '../../lib/payments/payment.js';
import { makePayments } from '../support/payments.js';
import { compare, type Findings, interleave, spreadOf } from './figures.js';
import type { Lab, Sample } from './lab.js';
import { times } from './report.js';

const FUNCTIONS = {
  stock: /^Stock\/chargeStep/,
  tuned: /^Stock\/Tuned/,
  onceflow: /Payments\/WorkflowStepscharge/,
  sdk: /^Stock\/SdkAlone/,
  empty: /^Bench\/Empty/,
};
type Contender = keyof typeof FUNCTIONS;

const NAMES: Record<Contender, string> = {
  stock: 'Stock',
  tuned: 'Stock, SDK bundled and minified',
  onceflow: 'Onceflow',
  sdk: 'The same requests, with no layer',
  empty: 'Empty handler',
};

export function chargeEvent(payment: Payment): StepEvent {
  const carried = { key: payment.paymentId, fingerprint: fingerprintOf(payment), start: 1, generation: 0 };
  const task = {
    execution: 'bench',
    startedAt: new Date().toISOString(),
    retryCount: 0,
    maxRetries: 4,
    budgetSeconds: 600,
  };
  return {
    onceflow: { workflow: 'payments', first: false, last: false, ...task },
    // Dated ahead, so that a loaded machine does not make the step take this for a late redrive.
    state: { carried, at: Date.now() + 60_000, output: { ...payment, invoiceId: 'invoice' } },
  };
}

export async function coldStart(lab: Lab): Promise<Findings> {
  const contenders = Object.keys(FUNCTIONS) as Contender[];
  const samples = await interleave(contenders, { warmUp: 4, rounds: 31 }, async (contender) => {
    const payment = makePayments(1)[0] as Payment;
    const host = await lab.host(FUNCTIONS[contender]);
    const sample = await host.call(contender === 'onceflow' ? chargeEvent(payment) : { ...payment, after: 'invoice' });
    await host.stop();
    if (contender !== 'empty' && sample.usage.writeUnits !== 2) throw new Error(`${contender} made no first run.`);
    return sample;
  });
  const median = (contender: Contender, figureOf: (sample: Sample) => number): number =>
    spreadOf(samples[contender].map(figureOf)).median;
  const aboveEmpty = ({ ms }: Sample): number => ms - median('empty', (empty) => empty.ms);
  const rows = contenders.map((contender) => ({
    bundle: NAMES[contender],
    loadMs: median(contender, ({ loadMs }) => loadMs),
    firstCallMs: median(contender, ({ ms, loadMs }) => ms - loadMs),
    cpuMs: median(contender, ({ cpuMs }) => cpuMs),
    shareOfStock: times(median(contender, aboveEmpty) / median('stock', aboveEmpty)),
  }));
  return {
    comparisons: [
      compare({ measure: 'Cold start and first call of a step', unit: 'ms', target: 0.5 }, samples, aboveEmpty),
      compare(
        { measure: "The same, with stock's SDK bundled", unit: 'ms' },
        { ...samples, stock: samples.tuned },
        aboveEmpty,
      ),
    ],
    listings: [{ title: 'Where a cold start goes', rows }],
  };
}

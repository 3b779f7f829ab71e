// The payments API's synthesized bundle, called as its function URL calls it.
import { randomUUID } from 'node:crypto';
import { setTimeout as sleep } from 'node:timers/promises';
import { readTunables } from '../../lib/contract/settings.js';
import { LIMITS } from '../../lib/payments/files/limits.js';
import { type Findings, sized, spreadOf } from './figures.js';
import type { Host, Lab, Sample } from './lab.js';

const API = /Payments\/Api/;
const CALLER = { iam: { userArn: 'arn:aws:iam::123456789012:user/shop' } };

async function ask(host: Host, status: number, method: string, path: string, more: object = {}): Promise<Sample> {
  const requestContext = { domainName: 'localhost', http: { method }, authorizer: CALLER };
  const sample = await host.call({ rawPath: path, requestContext, headers: {}, ...more });
  const { statusCode, body } = sample.result as { statusCode: number; body: string };
  if (statusCode !== status) throw new Error(`${method} ${path} gave ${statusCode}: ${body}`);
  return sample;
}

async function post(host: Host, payment: object, key: string, starts: number): Promise<Sample> {
  const headers = { 'content-type': 'application/json', 'idempotency-key': key };
  const sample = await ask(host, 202, 'POST', '/payments', { headers, body: JSON.stringify(payment) });
  if (sample.usage.executions !== starts) throw new Error(`A post started ${sample.usage.executions} executions.`);
  return sample;
}

function newPayment(descriptionLength: number): { paymentId: string } {
  const description = Array.from({ length: descriptionLength / 10 }, () => randomUUID().slice(0, 10)).join('');
  const payment = { paymentId: randomUUID(), customerId: 'cus-7', amount: '12.50', currency: 'EUR', description };
  return payment;
}

export async function paymentsApi(lab: Lab): Promise<Findings> {
  const taken = new Map<string, Sample[]>();
  const keep = (request: string, sample: Sample): unknown =>
    taken.set(request, [...(taken.get(request) ?? []), sample]);

  for (let round = 0; round < sized(11); round++) {
    const host = await lab.host(API);
    keep('POST, with a cold start', await post(host, newPayment(0), randomUUID(), 1));
    await host.stop();
  }

  const [first, other] = [await lab.host(API), await lab.host(API)];
  for (let round = -sized(20); round < sized(40); round++) {
    for (const [size, length] of Object.entries({ small: 0, largest: LIMITS.descriptionLength })) {
      const [payment, key] = [newPayment(length), randomUUID()];
      const samples = {
        'POST, new': await post(first, payment, key, 1),
        'POST, repeated': await post(first, payment, key, 0),
        'POST, repeated at another instance': await post(other, payment, key, 0),
        GET: await ask(first, 200, 'GET', `/payments/${payment.paymentId}`),
      };
      if (round >= 0) for (const [name, sample] of Object.entries(samples)) keep(`${name}, ${size} payment`, sample);
      // Any quicker, and a start would wait for its turn.
      await sleep(1000 / readTunables({}).startsPerSecond);
    }
  }
  await Promise.all([first.stop(), other.stop()]);

  const rows = [...taken].map(([request, samples]) => {
    const median = (figureOf: (sample: Sample) => number): number => spreadOf(samples.map(figureOf)).median;
    return {
      request,
      ms: spreadOf(samples.map(({ ms }) => ms)),
      cpuMs: median(({ cpuMs }) => cpuMs),
      dynamoDbRequests: median(({ usage }) => usage.dynamoDbRequests),
      readUnits: median(({ usage }) => usage.readUnits),
      writeUnits: median(({ usage }) => usage.writeUnits),
    };
  });
  return { listings: [{ title: 'The payments API', rows }] };
}

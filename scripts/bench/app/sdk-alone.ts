// The least that a step can do with the AWS SDK: two plain writes around the provider's call, and no layer at all.
import { DynamoDBClient, PutItemCommand } from '@aws-sdk/client-dynamodb';
import type { Payment } from '../../../lib/payments/payment.js';
import { createCharge } from '../../../lib/payments/provider.js';
import { leanClient } from '../../../lib/runtime/lean-client.js';

const client = leanClient(DynamoDBClient);

export async function handler(payment: Payment & { after: string }): Promise<void> {
  const item = { TableName: process.env.TABLE, Item: { id: { S: payment.paymentId } } };
  await client.send(new PutItemCommand(item));
  await createCharge({ payment, after: payment.after, reference: payment.paymentId });
  await client.send(new PutItemCommand(item));
}

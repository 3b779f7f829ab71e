// An SDK client for the requests that every payment makes, without the work that one attempt does not need.
import type { HttpRequest, HttpResponse } from '@smithy/core/protocols';
import { NodeHttpHandler } from '@smithy/node-http-handler';
import { ONE_ATTEMPT } from './aws.js';
import { currentScope, withinScope } from './scope.js';

interface SdkClient {
  send(command: never, options?: { abortSignal?: AbortSignal }): unknown;
  middlewareStack: {
    remove(name: string): unknown;
    add(middleware: <Next>(next: Next) => Next, options: typeof RETRY_STEP): unknown;
  };
}

class ScopedHttpHandler extends NodeHttpHandler {
  override handle(request: HttpRequest): Promise<{ response: HttpResponse }> {
    // The SDK also lends this handler to its search for credentials, which all requests share and none may abort.
    if (!request.headers['x-amz-target']) return super.handle(request);
    request.headers['user-agent'] = 'onceflow';
    return super.handle(request, { abortSignal: currentScope().requestSignal });
  }
}

const SETTINGS = {
  ...ONE_ATTEMPT,
  cacheMiddleware: true,
  cacheEndpoints: true,
  // These change nothing for one signed attempt, and each that is not given is searched for in variables and files.
  defaultsMode: 'legacy',
  retryMode: 'standard',
  authSchemePreference: [] as string[],
} as const;

const RETRY_STEP = { name: 'retryMiddleware', step: 'finalizeRequest', priority: 'high', override: true } as const;

/** For calls to a JSON service through `retrying`. Region, endpoint and credentials are found as by any other client, unless given. */
export function leanClient<Client extends SdkClient>(
  Service: new (config: typeof SETTINGS & { requestHandler: NodeHttpHandler }) => Client,
  config?: object,
): Client {
  const client = new Service({ ...config, ...SETTINGS, requestHandler: new ScopedHttpHandler() });
  const { middlewareStack } = client;
  middlewareStack.remove('loggerMiddleware');
  middlewareStack.remove('getUserAgentMiddleware');
  // Emptied, not removed, because the signing step is placed after it by name.
  middlewareStack.add((next) => next, RETRY_STEP);
  // The SDK builds its middleware anew for a call that has options, so the signal goes round it.
  const send = client.send.bind(client);
  client.send = (command, options) => withinScope({ requestSignal: options?.abortSignal }, () => send(command));
  return client;
}

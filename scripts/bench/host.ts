// One Lambda execution environment, as a process. The first call's time includes loading the bundle.
const [file = '', name = ''] = process.argv.slice(2);
const { createRequire } = process.getBuiltinModule('node:module');
const { pathToFileURL } = process.getBuiltinModule('node:url');
// CommonJS is required, since on Node 20 an import would scan it in WebAssembly, which Lambda's Node 24 does not.
const load = async () => (file.endsWith('.mjs') ? import(pathToFileURL(file).href) : createRequire(file)(file));
let handler: ((event: unknown, context: object) => Promise<unknown>) | undefined;

process.on('message', async (event) => {
  const deadline = Date.now() + 30_000;
  const context = { awsRequestId: 'request', getRemainingTimeInMillis: () => deadline - Date.now() };
  const [began, cpuBefore] = [performance.now(), process.cpuUsage()];
  handler ??= (await load())[name];
  const loadMs = performance.now() - began;
  const result = await handler?.(event, context);
  const ms = performance.now() - began;
  const { user, system } = process.cpuUsage(cpuBefore);
  process.send?.({ result, ms, loadMs, cpuMs: (user + system) / 1000 });
});
process.on('disconnect', () => process.exit());
process.send?.('ready');

export {};

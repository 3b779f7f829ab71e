const only = (folder, allowed) => ({
  name: `${folder}-imports`,
  comment: `lib/${folder} may import only: ${allowed.join(', ') || 'itself'}`,
  severity: 'error',
  from: { path: `^lib/${folder}/` },
  to: { path: '^(lib|bin|lambdas)/', pathNot: [`${folder}/`, ...allowed].map((path) => `^lib/${path}`) },
});

const publicExports = ['index\\.ts', 'http/index\\.ts', 'intake/index\\.ts'];

module.exports = {
  forbidden: [
    only('contract', []),
    only('runtime', ['contract/']),
    only('http', ['contract/', 'runtime/']),
    only('changes', ['contract/', 'runtime/']),
    only('intake', ['contract/', 'runtime/']),
    only('constructs', ['contract/', 'local/(offline-env|package-root)\\.ts']),
    only('operations', ['contract/', 'runtime/', 'intake/']),
    only('console', ['contract/', 'operations/']),
    only('payments', publicExports),
    {
      name: 'powertools-idempotency-in-runtime-only',
      severity: 'error',
      from: { pathNot: '^lib/runtime/' },
      to: { path: '@aws-lambda-powertools/idempotency' },
    },
    {
      name: 'no-cdk-cli-or-simulator-in-a-handler',
      severity: 'error',
      from: { path: ['^lambdas/', '^lib/(index|changes/index|http/index|intake/index)\\.ts'] },
      to: {
        reachable: true,
        path: [
          '^lib/(constructs|stacks|cli|console|local|testing)/',
          'node_modules/(aws-cdk-lib|constructs|commander|dynalite|fauxqs|aws-local-stepfunctions|esbuild|rolldown)/',
        ],
      },
    },
    { name: 'no-cycles', severity: 'error', from: {}, to: { circular: true } },
  ],
  options: {
    parser: 'swc',
    // This parser reads no JSX, so biome.json holds the rule for the console's page.
    exclude: { path: '^lib/console/web/' },
    preserveSymlinks: true,
    doNotFollow: { path: 'node_modules' },
    enhancedResolveOptions: { exportsFields: ['exports'], conditionNames: ['import', 'node', 'default'] },
  },
};

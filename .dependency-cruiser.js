// `npm run lint` fails if files import one another in a circle, even for types alone.
module.exports = {
  forbidden: [{ name: 'no-circular', severity: 'error', from: {}, to: { circular: true } }],
  options: {
    includeOnly: '^(lib|bench|examples)/',
    tsPreCompilationDeps: true,
  },
};

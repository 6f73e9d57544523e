// The package can't run from inside a bundle, because its addon is a file beside its code. A bundle
// that is an ES module has no `__dirname`, and would fail at our first import of one of Node's own
// modules, with an error that gives no cure. So this file imports nothing, and every entry of the
// package imports it first.

/** Has the shape of the errors in errors.ts. */
export function bundledError(options?: ErrorOptions): Error {
  const message =
    'virtual-multi-array has been bundled, which parts it from its native addon. ' +
    'Mark it as external. esbuild: --external:virtual-multi-array. ' +
    'webpack: externals: [/^virtual-multi-array/], externalsType: "commonjs". ' +
    'Next.js: serverExternalPackages: ["virtual-multi-array"].';
  return Object.assign(new Error(message, options), { code: 'ERR_VMA_UNSUPPORTED' });
}

if (typeof __dirname === 'undefined') throw bundledError();

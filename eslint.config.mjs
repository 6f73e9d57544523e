import js from '@eslint/js';
import { defineConfig, globalIgnores } from 'eslint/config';
import globals from 'globals';
import typescript from 'typescript-eslint';

/** The folders and files of lib/, top layer first. Imports point downward only. */
const LAYERS = [
  ['cli'],
  ['index'],
  ['nats'],
  ['io', 'tuning', 'profiler', 'opencl'],
  ['virtual-multi-array', 'virtual-table'],
  ['table'],
  ['ops'],
  ['job'],
  ['array'],
  ['cards', 'codec'],
];

/** Forbids `files` the imports that match `regex`. */
function forbidImports({ files, regex, message }) {
  const patterns = [{ regex, message }];
  return { files, rules: { 'no-restricted-imports': ['error', { patterns }] } };
}

/** Keeps `files`, which lie `depth` folders below lib/, from importing any of `names` in lib/. */
function forbidLayers(files, depth, names) {
  const toLib = depth === 0 ? './' : '../'.repeat(depth);
  return forbidImports({
    files,
    regex: `^${toLib.replaceAll('.', '\\.')}(${names.join('|')})(/|$)`,
    message: 'Imports point to lower layers only.',
  });
}

const FOLDER_DEPTHS = [1, 2, 3, 4];

const layerRules = LAYERS.flatMap((layer, rank) => {
  const above = LAYERS.slice(0, rank).flat();
  if (above.length === 0) return [];
  return layer.flatMap((name) => [
    forbidLayers([`lib/${name}.ts`], 0, above),
    ...FOLDER_DEPTHS.map((depth) =>
      forbidLayers([`lib/${name}/${'*/'.repeat(depth - 1)}*.ts`], depth, above),
    ),
  ]);
});

/** Files such as native.ts and errors.ts lie below every layer. */
const rootRule = {
  ...forbidLayers(['lib/*.ts'], 0, LAYERS.flat()),
  ignores: LAYERS.flat().map((name) => `lib/${name}.ts`),
};

const benchRule = {
  ...forbidImports({
    files: ['bench/**/*.ts'],
    regex: '^#dist/|^(\\.\\./)+(lib|dist)(/|$)',
    message: "Import 'virtual-multi-array', or else go through bench/internals.ts.",
  }),
  ignores: ['bench/internals.ts'],
};

export default defineConfig(
  globalIgnores(['build', 'dist', 'out', '.*/', 'test/compat/0.1.0']),
  js.configs.recommended,
  { languageOptions: { globals: globals.node } },
  { files: ['test/**/*.js'], languageOptions: { globals: globals.jest } },
  { files: ['**/*.{ts,mts,cts}'], extends: [typescript.configs.strict] },
  {
    files: ['{lib,bench,examples}/**/*.ts'],
    rules: {
      '@typescript-eslint/explicit-function-return-type': ['error', { allowExpressions: true }],
    },
  },
  {
    // These load optional peers, and give a missing one an error of our own.
    files: ['lib/**/library.ts'],
    rules: { '@typescript-eslint/no-require-imports': 'off' },
  },
  layerRules,
  rootRule,
  benchRule,
);

import js from '@eslint/js';
import { defineConfig, globalIgnores } from 'eslint/config';
import globals from 'globals';
import typescript from 'typescript-eslint';

/** The folders of lib/, top layer first. Imports point downward only. */
const LAYERS = [
  ['cli'],
  ['io', 'tuning', 'profiler', 'opencl'],
  ['array'],
  ['compute'],
  ['cards'],
  ['codec'],
];

const layerRules = LAYERS.slice(1).map((folders, above) => ({
  files: folders.map((folder) => `lib/${folder}/**/*.ts`),
  rules: {
    'no-restricted-imports': [
      'error',
      {
        patterns: LAYERS.slice(0, above + 1)
          .flat()
          .map((folder) => ({
            regex: `^(\\.\\./)+${folder}(/|$)`,
            message: 'Imports point to lower layers only.',
          })),
      },
    ],
  },
}));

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
  layerRules,
);

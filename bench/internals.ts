// All that the benchmark takes from behind the package's public entry. Every other file imports
// 'virtual-multi-array', so the compiled benchmark runs on any build that still has these.

// Helpers of the `vma` program. None of them is timed.
export { chooseCards, describeCard, roomOn } from '#dist/cli/cards';
export { UsageError } from '#dist/cli/command';
export type { BenchOptions } from '#dist/cli/commands/bench';
export { formatBytes, formatNumber, GiB, KiB, messageOf, MiB, table } from '#dist/cli/format';
export type { Output } from '#dist/cli/output';
export { Particle, particleAtRest } from '#dist/cli/particle';
export { describeSystem, PACKAGE_ROOT, type System } from '#dist/cli/system';

// The tuning suite tries every setting that the tuner could have chosen.
export { type AccessPattern, runTrial, type Setting } from '#dist/tuning/trial';
export { planTuning } from '#dist/tuning/tune';

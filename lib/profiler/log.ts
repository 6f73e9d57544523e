// The commands that the cards ran during a recording.

/** native/device/trace.h has the same order. */
export const ENGINES = ['upload', 'download', 'deviceCopy', 'kernel'] as const;
export type Engine = (typeof ENGINES)[number];

export interface Kernel {
  name: string;
  /** Whether its compiled code has matrix instructions; null where the driver doesn't tell. */
  usesTensorCores: boolean | null;
  /** The share of the card's work-item slots that a launch fills; null likewise. */
  occupancy(groups: number, groupSize: number): number | null;
}

/** Times are microseconds since the recording began. */
export interface Command {
  engine: Engine;
  start: number;
  end: number;
  /** Of a copy. */
  bytes: number;
  /** These three are of a launch. */
  kernel: Kernel | undefined;
  groups: number;
  groupSize: number;
}

export interface CardLog {
  name: string;
  /** The number of SMs, or of a CPU device's cores; null for the host card. */
  computeUnits: number | null;
  /** By their start. */
  commands: Command[];
}

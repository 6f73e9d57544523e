// The commands that the cards ran during a recording.

/** The kinds of command. The addon gives each as its index here, so the C++ enum has this order. */
export const ENGINES = ['upload', 'download', 'deviceCopy', 'kernel'] as const;
export type Engine = (typeof ENGINES)[number];

export interface Kernel {
  name: string;
  /** Whether its compiled code has matrix instructions; null where the driver doesn't tell. */
  usesTensorCores: boolean | null;
  /** The share of the card's work-item slots that a launch fills; null where that is unknown. */
  occupancy(groups: number, groupSize: number): number | null;
}

/** Times are microseconds since the recording began. */
export interface Command {
  engine: Engine;
  start: number;
  end: number;
  /** How many bytes a copy moved. */
  bytes: number;
  /** For a kernel launch: the kernel, its number of work-groups, and their size. */
  kernel: Kernel | undefined;
  groups: number;
  groupSize: number;
}

export interface CardLog {
  name: string;
  /** The number of SMs, or of a CPU device's cores; null for the host card. */
  computeUnits: number | null;
  /** Sorted by their start. */
  commands: Command[];
}

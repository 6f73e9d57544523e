// What to do about a missing GPU. On Linux that depends on which OpenCL drivers are installed.
import { accessSync, constants, existsSync, readdirSync, statSync } from 'node:fs';
import { homedir } from 'node:os';
import { basename, delimiter, dirname, join } from 'node:path';

interface Vendor {
  /** Matches the name by which its driver is registered. */
  driver: RegExp;
  /** How to get that driver on Debian or Ubuntu. */
  install: string;
}

/** Its device is the CPU, so it can't be the reason for a missing GPU. */
const POCL = /pocl/i;
const RUSTICL = /rusticl/i;

const VENDORS: readonly Vendor[] = [
  {
    driver: /nvidia/i,
    install: [
      "NVIDIA: the driver's own package (in a container, run with --gpus all and put the line",
      '          libnvidia-opencl.so.1 in /etc/OpenCL/vendors/nvidia.icd)',
    ].join('\n'),
  },
  {
    driver: /amd|rocm|rusticl/i,
    install: 'AMD:    rocm-opencl-icd, or mesa-opencl-icd with RUSTICL_ENABLE=radeonsi',
  },
  { driver: /intel|igdrcl/i, install: 'Intel:  intel-opencl-icd' },
  { driver: POCL, install: 'no GPU: pocl-opencl-icd, which runs the kernels on the CPU' },
];

/** The names of the files from which the OpenCL loader learns of drivers. */
function registeredDrivers(): string[] {
  const place = process.env.OCL_ICD_VENDORS || '/etc/OpenCL/vendors';
  const libraries = (process.env.OCL_ICD_FILENAMES ?? '').split(delimiter).filter(Boolean);
  return [...driversAt(place), ...libraries.map((path) => basename(path))];
}

/** `place` is a folder of .icd files, or one driver's file. */
function driversAt(place: string): string[] {
  try {
    if (!statSync(place).isDirectory()) return [basename(place)];
    return readdirSync(place).filter((name) => name.endsWith('.icd'));
  } catch {
    return []; // What we can't read, the loader can't either.
  }
}

/** Whether files can be made in `folder`, once it has been made itself. */
function isWritable(folder: string): boolean {
  if (!existsSync(folder) && dirname(folder) !== folder) return isWritable(dirname(folder));
  try {
    accessSync(folder, constants.W_OK);
    return statSync(folder).isDirectory();
  } catch {
    return false;
  }
}

function adviseOnSilentDrivers(drivers: string[]): string[] {
  if (drivers.length === 0) return [];
  const lines = [`Installed, but offering no GPU: ${drivers.join(', ')}.`];
  const cache = process.env.XDG_CACHE_HOME || join(homedir(), '.cache');
  if (!isWritable(cache)) {
    lines.push(`  ${cache} can't be written, which stops some drivers from starting.`);
    lines.push('  Set HOME or XDG_CACHE_HOME to a folder that can.');
  }
  if (drivers.some((name) => RUSTICL.test(name))) {
    const now = process.env.RUSTICL_ENABLE ? `"${process.env.RUSTICL_ENABLE}"` : 'not set';
    lines.push(`  Rusticl offers only the devices that RUSTICL_ENABLE names, and that is ${now}.`);
    lines.push('  Set it to radeonsi for AMD, iris for Intel, or llvmpipe for the CPU.');
  }
  if (!drivers.every((name) => POCL.test(name))) {
    lines.push("  Check that the card's kernel module is loaded, and that this user may open the");
    lines.push('  card: /dev/nvidia*, /dev/kfd or /dev/dri, often through the group "render".');
  }
  return lines;
}

function adviseOnMissingDrivers(drivers: string[]): string[] {
  const missing = VENDORS.filter(({ driver }) => !drivers.some((name) => driver.test(name)));
  if (missing.length === 0) return [];
  const which =
    drivers.length > 0 ? 'For another make of card, install its' : "Install your card's";
  return [
    `${which} OpenCL driver. On Debian or Ubuntu:`,
    ...missing.map(({ install }) => `  ${install}`),
  ];
}

/** How far OpenCL has come: no loader library, a loader without devices, or only CPU devices. */
export type OpenClState = 'no loader' | 'no device' | 'no GPU';

function adviseOnLinux(state: OpenClState): string[] {
  const drivers = registeredDrivers();
  if (state === 'no loader') {
    const loader = 'Install an OpenCL loader. On Debian or Ubuntu: ocl-icd-libopencl1.';
    return [loader, ...adviseOnMissingDrivers(drivers)];
  }
  const silent = drivers.filter((name) => state === 'no device' || !POCL.test(name));
  return [...adviseOnSilentDrivers(silent), ...adviseOnMissingDrivers(drivers)];
}

export function driverAdvice(state: OpenClState): string {
  switch (process.platform) {
    case 'linux':
      return adviseOnLinux(state).join('\n');
    case 'darwin':
      return 'OpenCL is part of macOS, but a virtual machine may not be given the GPU.';
    default:
      return state === 'no loader'
        ? "Install your card's current driver, which includes OpenCL."
        : "OpenCL is installed. Check in the Device Manager that the card's driver is running.";
  }
}

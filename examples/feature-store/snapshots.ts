// The tables' files. Each is replaced whole, and holds one instant while requests go on.
import { existsSync } from 'node:fs';
import { mkdir } from 'node:fs/promises';
import { join } from 'node:path';
import { loadNpy, saveNpy } from 'virtual-multi-array';
import type { Tables } from './features';

const USERS = 'users.npy';
const SESSIONS = 'sessions.npy';

export async function saveTables(folder: string, { users, sessions }: Tables): Promise<void> {
  await mkdir(folder, { recursive: true });
  await Promise.all([
    saveNpy(users, join(folder, USERS)),
    saveNpy(sessions, join(folder, SESSIONS)),
  ]);
}

/** Says whether the folder had users. */
export async function loadTables(folder: string, { users, sessions }: Tables): Promise<boolean> {
  if (!existsSync(join(folder, USERS))) return false;
  await loadNpy(join(folder, USERS), { into: users });
  if (existsSync(join(folder, SESSIONS))) await loadNpy(join(folder, SESSIONS), { into: sessions });
  return true;
}

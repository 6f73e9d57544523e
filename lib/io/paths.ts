// Paths as the operating system reads them. Node's `join` and `resolve` shorten `link/..` to
// nothing, where every system but Windows goes to the parent of the folder that the link leads to.
import { isAbsolute, resolve } from 'node:path';
import { fileURLToPath } from 'node:url';
import { invalidArgument } from '../errors';

export function checkPath(path: unknown): string {
  const text = typeof path === 'string' ? path : pathOfUrl(path);
  if (text !== undefined && text !== '' && !text.includes('\0')) return text;
  throw invalidArgument('path', "a file's path", path);
}

/** Undefined for anything but the URL of a local file. It may be of another realm. */
function pathOfUrl(url: unknown): string | undefined {
  try {
    return fileURLToPath((url as URL).href);
  } catch {
    return undefined;
  }
}

/** An absolute path to where `path` leads from `folder`, by default the working directory. */
export function absolutePath(path: string, folder?: string): string {
  if (process.platform === 'win32') return resolve(folder ?? '', path);
  return isAbsolute(path) ? path : `${folder ?? process.cwd()}/${path}`;
}

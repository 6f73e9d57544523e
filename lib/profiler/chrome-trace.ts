// A log in the Trace Event Format, which Perfetto and chrome://tracing open.
import { type CardLog, type Command, type Engine, ENGINES } from './log';

const TRACK_NAMES: Record<Engine, string> = {
  upload: 'Upload',
  download: 'Download',
  deviceCopy: 'Copies on the card',
  kernel: 'Kernels',
};

/** Each engine gets this many track numbers, since commands that overlap need separate tracks. */
const TRACKS_PER_ENGINE = 100;
const PIECE_LENGTH = 1 << 16;

/** The file's text in pieces: a long trace would be too long for one JavaScript string. */
export function* chromeTrace(logs: readonly CardLog[]): Generator<string> {
  let piece = '{"traceEvents":[';
  let separator = '\n';
  for (const [card, log] of logs.entries()) {
    for (const event of eventsOf(log, card + 1)) {
      piece += separator + JSON.stringify(event);
      separator = ',\n';
      if (piece.length < PIECE_LENGTH) continue;
      yield piece;
      piece = '';
    }
  }
  yield `${piece}\n]}\n`;
}

/** The trace shows a card as a process and a track as a thread, whose events must not overlap. */
function* eventsOf({ name, commands }: CardLog, pid: number): Generator<object> {
  yield { ph: 'M', name: 'process_name', pid, args: { name } };
  const busyUntil = ENGINES.map((): number[] => []);
  for (const command of commands) {
    const engine = ENGINES.indexOf(command.engine);
    const tracks = busyUntil[engine];
    const free = tracks.findIndex((end) => end <= command.start);
    const track = free === -1 ? tracks.length : free;
    const tid = engine * TRACKS_PER_ENGINE + track + 1;
    if (free === -1) {
      const title = TRACK_NAMES[command.engine] + (track > 0 ? ` (${track + 1})` : '');
      yield { ph: 'M', name: 'thread_name', pid, tid, args: { name: title } };
    }
    tracks[track] = command.end;
    yield { ph: 'X', pid, tid, ...sliceOf(command) };
  }
}

function sliceOf({ engine, start, end, bytes, kernel, groups, groupSize }: Command): object {
  return {
    name: kernel?.name ?? engine,
    cat: engine,
    ts: Number(start.toFixed(3)),
    dur: Number((end - start).toFixed(3)),
    args: kernel ? { groups, groupSize } : { bytes },
  };
}

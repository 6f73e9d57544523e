// Asks for apache-arrow in this entry's name, before the Arrow code does so in its own.
import { requirePeer } from '../../peers';

// eslint-disable-next-line @typescript-eslint/no-require-imports -- It is an optional peer.
requirePeer('apache-arrow', 'parquet', () => require('apache-arrow'));

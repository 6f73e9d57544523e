// Asks for apache-arrow in this entry's name, before the Arrow code does so in its own.
import { requirePeer } from '../../peers';

requirePeer('apache-arrow', 'parquet');

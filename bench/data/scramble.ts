/** A prelude for `transform`, to make random data on the card: 32 random bits for each number. */
export const SCRAMBLE = `
  uint scramble(ulong bits) {
    bits *= 0x9E3779B97F4A7C15UL;
    bits = (bits ^ (bits >> 31)) * 0xBF58476D1CE4E5B9UL;
    return (bits ^ (bits >> 29)) * 0x94D049BB133111EBUL >> 32;
  }`;

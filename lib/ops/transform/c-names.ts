// Which of a user's names may stand in OpenCL C. No other text of theirs enters generated code.
import { codedError, describe } from '../../errors';

const KEYWORDS = new Set(
  `auto break case const continue default do else enum extern for goto if inline register restrict
  return signed sizeof static struct switch typedef union unsigned void volatile while asm typeof
  global local constant private generic kernel read_only write_only read_write uniform pipe
  complex imaginary true false vec_step defined NULL NAN INFINITY MAXFLOAT size_t ptrdiff_t
  intptr_t uintptr_t sampler_t event_t queue_t ndrange_t clk_event_t reserve_id_t`.split(/\s+/),
);

const RESERVED_PATTERNS = [
  /^(u?(char|short|int|long)|half|float|double|quad|bool)(\d+(x\d+)?)?$/,
  /^image[123]d\w*_t$/,
  /^(M|FLT|DBL|HALF|CLK?|FP|HUGE|U?(S?CHAR|SHRT|INT|LONG))_[A-Z\d_]+$/,
  /^(__|_[A-Z]|cl_|vma_|VMA_)/,
];

/** `where` says what the name belongs to, such as "inputs". */
export function checkCName(name: unknown, where: string): string {
  const refuse = (reason: string): Error =>
    codedError('ERR_VMA_INVALID_ARG', `The name ${describe(name)} in ${where} ${reason}`);
  if (typeof name !== 'string' || !/^[A-Za-z_]\w*$/.test(name)) {
    throw refuse('is no OpenCL C identifier');
  }
  if (KEYWORDS.has(name) || RESERVED_PATTERNS.some((pattern) => pattern.test(name))) {
    throw refuse('is reserved in OpenCL C');
  }
  return name;
}

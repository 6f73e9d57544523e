type Same<A, B> =
  (<T>(it: T) => T extends A ? 1 : 2) extends <T>(it: T) => T extends B ? 1 : 2 ? true : false;

/** `typeOf(value).is<T>()` compiles only if the value's type is exactly T: `any` is not. */
export declare function typeOf<Actual>(value?: Actual): {
  is<Expected>(...mismatch: Same<Actual, Expected> extends true ? [] : [actual: Actual]): void;
};

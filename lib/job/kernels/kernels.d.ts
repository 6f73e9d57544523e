// The build turns each .cl file into a module whose default export is its text.
declare module '*.cl' {
  const source: string;
  export default source;
}

/** The build copies each WebAssembly file, as base64, and the worker's source into a module of its own. */
declare module "*.embedded.js" {
  const contents: string;
  export default contents;
}

import { defineConfig } from "vitest/config";

export default defineConfig({
  test: {
    root: `${import.meta.dirname}/..`,
    include: ["e2e/node/*.test.ts", "web/**/*.test.ts"],
    // The tests share datasets on disk, and the server needs a core.
    fileParallelism: false,
    isolate: false,
    testTimeout: 120_000,
    hookTimeout: 120_000,
    // Node itself must load the built package, as it does for users.
    server: { deps: { external: [/web\/sdk\/dist/] } },
  },
});

import { defineConfig } from "vitest/config";
import node from "../../vitest.config.js";

export default defineConfig({
  test: { ...node.test, include: ["e2e/full/distribution/*.test.ts"], testTimeout: 300_000, hookTimeout: 300_000 },
});

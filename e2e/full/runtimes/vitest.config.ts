import { defineConfig } from "vitest/config";
import node from "../../vitest.config.js";

export default defineConfig({ test: { ...node.test, include: ["e2e/full/runtimes/*.test.ts"] } });

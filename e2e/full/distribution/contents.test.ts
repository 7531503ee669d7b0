// What the release's files hold.
import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { afterAll, expect, test } from "vitest";
import { User, version } from "./user.js";

const user = new User();
afterAll(() => user.remove());

/** Unpacks a download into a folder of the user's, and gives a reader of its files. */
async function unpack(name: string | RegExp, folder: string) {
  const file = user.download(name);
  await user.run("python3", "-m", /\.(zip|whl)$/.test(file) ? "zipfile" : "tarfile", "-e", file, folder);
  return (path: string) => readFileSync(join(user.home, folder, path));
}

/** The kinds of an ELF file's segments. */
function segmentTypes(elf: Buffer): number[] {
  const [start, size, count] = [Number(elf.readBigUInt64LE(32)), elf.readUInt16LE(54), elf.readUInt16LE(56)];
  return Array.from({ length: count }, (_, at) => elf.readUInt32LE(start + at * size));
}
const SEGMENT = { load: 1, interpreter: 3 };

test("the checksums cover every file", async () => {
  const files = readdirSync(user.downloads).filter((file) => file !== "SHA256SUMS");
  const report = await user.run("sh", "-c", "cd downloads && sha256sum --check --strict SHA256SUMS");
  expect(report.split("\n")).toEqual(files.sort().map((file) => `${file}: OK`));
});

test.each(["linux-x64", "linux-arm64"])("the %s binary is static, and npm's is the same", async (target) => {
  const name = `unasked-${version}-${target}`;
  const archive = await unpack(`${name}.tar.gz`, target);
  const binary = archive(`${name}/unasked`);
  expect(segmentTypes(binary)).toContain(SEGMENT.load);
  expect(segmentTypes(binary)).not.toContain(SEGMENT.interpreter);
  for (const part of ["ring", "mimalloc", "musl"]) {
    expect(String(archive(`${name}/THIRD-PARTY-NOTICES`))).toMatch(new RegExp(`^${part} .*\\)$`, "m"));
  }
  const npm = await unpack(`unasked-server-${target}-${version}.tgz`, target);
  expect(npm("package/unasked").equals(binary)).toBe(true);
});

test.each([
  ["chromium", "service_worker"],
  ["firefox", "scripts"],
])("the zip for %s has that browser's manifest at its top, and the files that it names", async (browser, key) => {
  const read = await unpack(`unasked-${version}-extension-${browser}.zip`, browser);
  const manifest = JSON.parse(String(read("manifest.json")));
  expect(manifest.version).toBe(version);
  const named = [manifest.background[key], manifest.content_scripts[0].js, manifest.action.default_popup].flat();
  for (const file of [...named, "LICENSE-MIT"]) expect(read(file).length).toBeGreaterThan(0);
  expect(String(read("THIRD-PARTY-NOTICES"))).toContain("curve25519-dalek");
});

test("the SDK and the wheel carry their dependencies' notices", async () => {
  const sdk = await unpack(`unasked-${version}.tgz`, "sdk");
  expect(String(sdk("package/dist/THIRD-PARTY-NOTICES"))).toContain("curve25519-dalek");
  const wheel = await unpack(/-abi3-manylinux.*x86_64\.whl$/, "wheel");
  expect(String(wheel(`unasked-${version}.dist-info/licenses/THIRD-PARTY-NOTICES`))).toContain("pyo3");
});

// Each way to get the server and a client from the release's files.
import { join } from "node:path";
import { afterAll, beforeAll, expect, test } from "vitest";
import { storageIn } from "../../../scripts/distribution/image.js";
import { User, version } from "./user.js";

const CHECK_PY = `import sys, unasked
client = unasked.Client(sys.argv[1])
print(client.check_password("hunter2").breached, client.check_password("not in the list").breached)
`;

const user = new User();
const npmPackage = (name: string) => user.download(`${name}-${version}.tgz`);
const build = (dataset: string) => ["build", "passwords", "passwords.txt", "--out", dataset];

beforeAll(async () => {
  await user.run("npm", "install", ...["unasked", "unasked-server", "unasked-server-linux-x64"].map(npmPackage));
  await user.run("npx", "--no", "unasked", ...build("data/passwords"));
});
afterAll(() => user.remove());

/** Gives the binary's path. */
async function unpack(target: string): Promise<string> {
  const name = `unasked-${version}-${target}`;
  await user.run("tar", "-xzf", user.download(`${name}.tar.gz`));
  return join(user.home, name, "unasked");
}

test("the user has no Rust", async () => {
  for (const program of ["cargo", "rustc"]) await expect(user.run(program, "--version")).rejects.toThrow("ENOENT");
});

test("npx runs the server, and Node asks it", async () => {
  const { url } = await user.serve("npx", "--no", "unasked", "serve", "data/passwords");
  await user.expectChecksFromNode(url);
});

test("the archive's binary builds and serves, and Python asks it", async () => {
  const binary = await unpack("linux-x64");
  await user.run(binary, ...build("x64/passwords"));
  const { url } = await user.serve(binary, "serve", "x64/passwords");
  await user.run("python3", "-m", "venv", "venv");
  await user.run("venv/bin/pip", "install", user.download(/-abi3-manylinux.*x86_64\.whl$/));
  expect(await user.run("venv/bin/python", "-c", CHECK_PY, url)).toBe("True False");
});

test("the arm64 binary builds and serves under QEMU", async () => {
  const binary = await unpack("linux-arm64");
  await user.run("qemu-aarch64", binary, ...build("arm64/passwords"));
  const { url } = await user.serve("qemu-aarch64", binary, "serve", "arm64/passwords");
  await user.expectChecksFromNode(url);
});

test("the image's binary builds and serves, and not as root", async () => {
  const storage = storageIn(join(user.home, "containers"));
  const buildah = (...args: string[]) => user.run("buildah", ...storage, ...args);
  const image = user.download(`unasked-${version}-image-linux-x64.tar.gz`);
  // Docker loads it as it is, but some versions of buildah do not.
  await user.run("gzip", "--decompress", "--keep", image);
  const container = await buildah("from", "--quiet", `docker-archive:${image.replace(/\.gz$/, "")}`);
  const { config } = JSON.parse(await buildah("inspect", container)).Docker;
  expect(config.Entrypoint).toEqual(["unasked"]);

  const inside = ["run", "--isolation=chroot", container, "--"];
  expect(await buildah(...inside, "id", "-u")).toBe("65532");
  await buildah("copy", container, "passwords.txt", "/data/");
  await buildah(...inside, "unasked", ...build("passwords"));
  const { url } = await user.serve("buildah", ...storage, ...inside, "unasked", "serve", "passwords");
  await user.expectChecksFromNode(url);
});

test("the launcher passes on a signal, and ends as the server does", async () => {
  const { url, child, closed } = await user.serve("node_modules/.bin/unasked", "serve", "data/passwords");
  child.kill("SIGTERM");
  expect(await closed).toEqual([0, null]);
  await expect(fetch(`${url}/readyz`)).rejects.toThrow("fetch failed");
});

test("the launcher passes on input and the exit status", async () => {
  const { url } = await user.serve("node_modules/.bin/unasked", "serve", "data/passwords");
  const check = user.run("sh", "-c", `echo hunter2 | node_modules/.bin/unasked check --json --url ${url}`);
  await expect(check).rejects.toMatchObject({ code: 1, stdout: expect.stringContaining('"breached":true') });
});

test("a launcher without its binary fails as an error, and names the package", async () => {
  const alone = new User();
  try {
    await alone.run("npm", "install", npmPackage("unasked-server"));
    const stderr = expect.stringContaining("@unasked/server-linux-x64, which holds the binary, is not installed");
    await expect(alone.run("node_modules/.bin/unasked", "--version")).rejects.toMatchObject({ code: 2, stderr });
  } finally {
    alone.remove();
  }
});

test("npm refuses another processor's binary", async () => {
  await expect(user.run("npm", "install", npmPackage("unasked-server-linux-arm64"))).rejects.toThrow("EBADPLATFORM");
});

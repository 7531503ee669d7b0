// The container image: the Dockerfile's last stage around the static binary, built with no daemon and no registry.
import { createReadStream, createWriteStream, existsSync, mkdirSync } from "node:fs";
import { join } from "node:path";
import { pipeline } from "node:stream/promises";
import { createGzip } from "node:zlib";
import { run } from "../run.js";
import { ensureProgram } from "../setup.js";
import { archiveOf } from "./binary.js";
import { releaseFile, staging } from "./files.js";
import { hostName } from "./targets.js";
import { version } from "./version.js";

const IMAGE = `localhost/unasked:${version}`;
const BASE = "localhost/unasked-base";

/** Flags that keep buildah's images in a folder of ours, in a form that any file system can hold. */
export const storageIn = (/** @type {string} */ folder) => [
  `--root=${join(folder, "storage")}`,
  `--runroot=${join(folder, "run")}`,
  "--storage-driver=vfs",
];

/**
 * Writes a tar of what the Dockerfile's own base is: a minimal Debian with its updates, less its manuals.
 * @param {string} file
 */
async function bootstrapDebian(file) {
  await ensureProgram(["mmdebstrap"], "mmdebstrap debian-archive-keyring");
  const rules = ["doc", "info", "locale", "man"].map((folder) => `path-exclude=/usr/share/${folder}/*`);
  const slim = [...rules, "path-include=/usr/share/doc/*/copyright"].map((rule) => `--dpkgopt=${rule}`);
  // Without this hook, Debian installs all of Perl only to move /bin into /usr.
  const merged = "--hook-dir=/usr/share/mmdebstrap/hooks/merged-usr";
  // These two are copies of the building machine's.
  const anonymous = '--customize-hook=rm "$1/etc/hostname" "$1/etc/resolv.conf"';
  await run("mmdebstrap", ["--quiet", "--variant=apt", ...slim, merged, anonymous, "bookworm", file]);
}

/** @param {import("./targets.js").Target} target */
export async function releaseImage(target) {
  if (target.os !== "linux" || target.name !== hostName) {
    return console.error("No image: the Dockerfile runs the image's programs, so it needs Linux on that processor.");
  }
  if (!existsSync(archiveOf(target))) throw new Error(`the image needs ${archiveOf(target)}. Make "binary" first.`);
  await ensureProgram(["buildah"], "buildah");
  await staging(async (folder) => {
    const buildah = (/** @type {string[]} */ ...args) => run("buildah", [...storageIn(folder), ...args]);
    const [debian, program, image] = [join(folder, "debian.tar"), join(folder, "program"), join(folder, "image.tar")];
    await bootstrapDebian(debian);
    await buildah("from", "--name", "base", "scratch");
    await buildah("add", "--quiet", "base", debian, "/");
    await buildah("config", "--env", "PATH=/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin", "base");
    await buildah("commit", "--quiet", "--rm", "base", BASE);

    mkdirSync(program);
    await run("tar", ["-xzf", archiveOf(target), "-C", program, "--strip-components=1"]);
    const inputs = ["--build-arg", `BASE=${BASE}`, "--build-context", `program=${program}`];
    await buildah("build", "--isolation=chroot", "--pull-never", "--format=docker", ...inputs, "--tag", IMAGE, ".");
    await buildah("push", "--quiet", IMAGE, `docker-archive:${image}:${IMAGE}`);
    await pipeline(
      createReadStream(image),
      createGzip(),
      createWriteStream(releaseFile(`image-${target.name}.tar.gz`)),
    );
  });
}

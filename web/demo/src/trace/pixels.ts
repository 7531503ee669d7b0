type Colour = readonly [red: number, green: number, blue: number];

/** Past this, a byte would be smaller than a pixel of the screen. */
const MOST_BYTES = 64 * 1024;
/** For a canvas on a hidden tab, which has no size. */
const USUAL_ASPECT = 2;

/** Draws each byte as a pixel, as bright as its value, in reading order. Tells whether all of them fitted. */
export function drawBytes(canvas: HTMLCanvasElement, bytes: Uint8Array, [red, green, blue]: Colour): boolean {
  const drawn = bytes.subarray(0, MOST_BYTES);
  const aspect = canvas.clientWidth / canvas.clientHeight || USUAL_ASPECT;
  canvas.width = Math.max(1, Math.round(Math.sqrt(drawn.length * aspect)));
  canvas.height = Math.max(1, Math.ceil(drawn.length / canvas.width));
  const image = new ImageData(canvas.width, canvas.height);
  drawn.forEach((byte, at) => {
    image.data.set([red, green, blue, byte], 4 * at);
  });
  canvas.getContext("2d")?.putImageData(image, 0, 0);
  return drawn.length === bytes.length;
}

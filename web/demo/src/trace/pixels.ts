export type Colour = readonly [red: number, green: number, blue: number];

/** Draws each byte as a pixel, as bright as its value, in reading order. */
export function drawBytes(canvas: HTMLCanvasElement, bytes: Uint8Array, rows: number, [red, green, blue]: Colour) {
  canvas.height = rows;
  canvas.width = Math.max(1, Math.ceil(bytes.length / rows));
  const image = new ImageData(canvas.width, rows);
  bytes.forEach((byte, at) => {
    image.data.set([red, green, blue, byte], 4 * at);
  });
  canvas.getContext("2d")?.putImageData(image, 0, 0);
}

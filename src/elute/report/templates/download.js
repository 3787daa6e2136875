// Handles the "Save SVG" and "Save PNG" buttons below each figure.
// The block keeps its names out of the global scope, which the app's script shares.
{
  // Pixels per SVG unit. Equals PNG_SCALE in figures/charts.py.
  const PNG_SCALE = 3;

  /** Return a data URL of the SVG element `svg`. */
  const createSvgUrl = (svg) => {
    const source = new XMLSerializer().serializeToString(svg);
    return `data:image/svg+xml;charset=utf-8,${encodeURIComponent(source)}`;
  };

  /** Return a data URL of the image at `svgUrl`, rasterized as PNG. */
  const createPngUrl = async (svgUrl) => {
    const image = new Image();
    image.src = svgUrl;
    await image.decode();
    const canvas = document.createElement("canvas");
    canvas.width = PNG_SCALE * image.width;
    canvas.height = PNG_SCALE * image.height;
    canvas.getContext("2d").drawImage(image, 0, 0, canvas.width, canvas.height);
    return canvas.toDataURL("image/png");
  };

  // One listener on the document also serves the figures that the app inserts later.
  document.addEventListener("click", async (event) => {
    const button = event.target.closest("button[data-format]");
    if (!button) {
      return;
    }
    const figure = button.closest("figure");
    const svgUrl = createSvgUrl(figure.querySelector("svg"));
    const link = document.createElement("a");
    link.download = `${figure.dataset.name}.${button.dataset.format}`;
    link.href = button.dataset.format === "png" ? await createPngUrl(svgUrl) : svgUrl;
    link.click();
  });
}

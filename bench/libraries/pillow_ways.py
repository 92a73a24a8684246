import PIL
from PIL import Image

from bench.libraries import Ways, as_image
from bench.problems import Array, ByteHistogram

VERSION = PIL.__version__


def byte_histogram(problem: ByteHistogram, data: Array, mask: Array | None = None) -> Ways:
    image = Image.fromarray(as_image(data))
    stencil = None if mask is None else Image.fromarray(as_image(mask))
    yield "histogram", lambda: image.histogram(stencil)

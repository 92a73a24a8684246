"""Recognises common file formats by their first bytes, so that none is read as raw numbers."""

import re

START_BYTES = 4096
"""How much of a file's start the functions here need."""

RAW_SUFFIXES = (".bin", ".raw")
"""A file with one of these suffixes may be read as raw binary, whatever it looks like."""

# Each pattern is long enough that raw numbers will hardly ever match it.
_CONTAINERS = {
    "a zip archive, such as .npz, .pt or .xlsx": rb"PK(\x03\x04|\x05\x06)",
    "a tar archive": rb".{257}ustar",
    "a 7-Zip archive": rb"7z\xbc\xaf\x27\x1c",
    "a RAR archive": rb"Rar!\x1a\x07",
    "compressed by gzip": rb"\x1f\x8b\x08",
    "compressed by bzip2": rb"BZh[1-9](1AY&SY|\x17rE8P\x90)",
    "compressed by xz": rb"\xfd7zXZ\x00",
    "compressed by Zstandard": rb"\x28\xb5\x2f\xfd",
    "compressed by LZ4": rb"\x04\x22\x4d\x18",
    "a PNG image": rb"\x89PNG",
    "a JPEG image": rb"\xff\xd8\xff[\xdb\xe0-\xef\xfe]",
    "a JPEG 2000 image": rb"\x00\x00\x00\x0cjP  ",
    "a GIF image": rb"GIF8[79]a",
    "a TIFF image": rb"II[*+]\x00|MM\x00[*+]",
    "a BMP image": rb"BM.{4}\x00{4}.{4}[\x0c\x28\x34\x38\x40\x6c\x7c]\x00{3}",
    "a WebP image": rb"RIFF.{4}WEBP",
    "a PBM, PGM or PPM image": rb"P[1-6]\s+(#[^\n]*\s+)?(#|\d+\s)",
    "an OpenEXR image": rb"\x76\x2f\x31\x01",
    "a DICOM image": rb".{128}DICM",
    "a NIfTI image": rb".{344}n\+1\x00|.{4}n\+2\x00",
    "a FITS file": rb"SIMPLE  = ",
    "a WAV file": rb"RIFF.{4}WAVE",
    "a FLAC file": rb"fLaC",
    "an Ogg file": rb"OggS\x00",
    "an MP3 file": rb"ID3[\x02-\x04]\x00",
    "an AVI video": rb"RIFF.{4}AVI ",
    "an MP4, HEIF or AVIF file": rb"\x00\x00.{2}ftyp",
    "a PDF document": rb"%PDF-",
    "an HDF5 file": rb"\x89HDF",
    "a netCDF file": rb"CDF[\x01\x02\x05]",
    "a MATLAB file": rb"MATLAB \d",
    "a Parquet file": rb"PAR1",
    "an Arrow or Feather file": rb"ARROW1|FEA1",
    "an SQLite database": rb"SQLite format 3\x00",
    "an Office document, such as .xls": rb"\xd0\xcf\x11\xe0",
    "a safetensors file": rb'.{4}\x00{4}\{"',
    "a GGUF file": rb"GGUF",
    "a pickle, which is never loaded": (
        rb"\x80[\x04\x05]\x95.{4}\x00{4}|\x80[\x02\x03](c[\w.]+\n|[\]}]q\x00|\x8a\x0al)"
    ),
}

_TEXT_SUFFIXES = (".csv", ".tsv", ".txt", ".json")
_UTF16 = re.compile(rb"\xff\xfe(.\x00){2}|\xfe\xff(\x00.){2}", re.DOTALL)
_CONTROL_CHARACTER = re.compile(rb"[\x00-\x08\x0e-\x19\x1b-\x1f]")
_LINE_WITH_A_NUMBER = re.compile(rb"^(\xef\xbb\xbf)?(?=.*\d)[\t -~]+[\r\n]", re.MULTILINE)
_LIST_OF_NUMBERS = re.compile(
    rb"(\xef\xbb\xbf)?(?=.*\d)[-+.\deE\[\]]+([,;\t ]+[-+.\deE\[\]]+)+[,; ]*"
)


def is_named_raw(name: str) -> bool:
    return name.lower().endswith(RAW_SUFFIXES)


def container_of(start: bytes) -> str | None:
    """Describes the file's format, in words that follow "it seems to be", or returns None."""
    found = (what for what, magic in _CONTAINERS.items() if re.match(magic, start, re.DOTALL))
    return next(found, None)


def is_text(name: str, start: bytes) -> bool:
    """Goes by the suffix, or by lines of numbers, since raw bytes may happen to be printable."""
    if name.lower().endswith(_TEXT_SUFFIXES):
        return len(start) > 0
    if _CONTROL_CHARACTER.search(start):
        return _UTF16.match(start) is not None
    return bool(_LINE_WITH_A_NUMBER.search(start) or _LIST_OF_NUMBERS.fullmatch(start))

"""The forms that an input may take, and that an output is whole or absent."""

import bz2
import gzip
import io
import lzma
import os
import pickle
import resource
import signal
import subprocess
import sys
import tarfile
import wave
from pathlib import Path

import ml_dtypes
import numpy as np
import pytest
from PIL import Image

import segbin
from command_line import SEGBIN, error_of, result_of, run, save
from segbin._cli import output, streaming
from support import assert_same_bits, bfloat16

pytestmark = pytest.mark.usefixtures("in_empty_folder")

VALUES = np.array([[0, 2, 2], [1, 1, 1]], np.int32)
COUNTS = np.array([[1, 0, 2], [0, 3, 0]])


def npy_bytes(header, data=b""):
    return b"\x93NUMPY\x01\x00" + len(header).to_bytes(2, "little") + header.encode() + data


def header_of(descr="<i4", shape=(2, 3)):
    return str({"descr": descr, "fortran_order": False, "shape": shape})


@pytest.mark.parametrize("version", [(1, 0), (2, 0), (3, 0)])
@pytest.mark.parametrize("order", "CF")
@pytest.mark.parametrize("dtype", ["<i4", ">i4", ">u8", "i1"])
def test_npy_as_numpy_writes_it(version, order, dtype):
    with open("no suffix", "wb") as file:
        np.lib.format.write_array(file, VALUES.astype(dtype, order=order), version)
    assert_same_bits(result_of("bincount", "no suffix"), COUNTS)


def test_npy_as_python_2_wrote_it():
    header = "{'descr': '<i4', 'fortran_order': False, 'shape': (2L, 3L), }  \n"
    Path("x.npy").write_bytes(npy_bytes(header, VALUES.tobytes()))
    assert_same_bits(result_of("bincount x.npy"), COUNTS)


@pytest.mark.parametrize(
    ("dtype", "options"),
    [("bfloat16", ""), ("float8_e5m2", ""), ("float8_e4m3fn", "--actual-dtype float8_e4m3fn")],
)
def test_npy_as_ml_dtypes_writes_it(dtype, options):
    save(actual=np.array([1.5, -3], getattr(ml_dtypes, dtype)), golden=[1.5, -3])
    outcome = run(f"compare actual.npy golden.npy {options}")
    assert (outcome.status, outcome.out.splitlines()[1]) == (0, "MARE       0")


@pytest.mark.parametrize("shape", ["2,3", "2x3", "[2, 3]", "(2, 3,)", "2 3", "-1,3", "2,-1"])
@pytest.mark.parametrize("dtype", ["int32", ">i2"])
def test_raw_binary(shape, dtype):
    VALUES.astype(dtype).tofile("x.bin")
    result = result_of("bincount x.bin --input-dtype", dtype, f"--input-shape={shape}")
    assert_same_bits(result, COUNTS)


def test_raw_binary_has_one_axis_or_the_shape_of_the_input():
    save(x=VALUES)
    VALUES.tofile("x.bin")
    np.ones(6, bfloat16).tofile("w.bin")
    assert result_of("bincount x.bin --input-dtype int32").tolist() == [1, 3, 2]
    weighted = result_of("bincount x.npy --weights w.bin --weights-dtype bfloat16")
    assert_same_bits(weighted.view(bfloat16), COUNTS.astype(bfloat16))


def test_a_raw_result_takes_the_shape_of_the_golden_file():
    save(golden=np.asfortranarray(VALUES), flat=VALUES.ravel())
    VALUES.tofile("y.bin")
    line = "compare y.bin golden.npy --actual-dtype int32"
    assert run(line).status == 0
    assert "must have the shape of golden" in error_of(line, "--actual-shape", 6)
    assert "must have the shape of golden" in error_of("compare flat.npy golden.npy")


class Marker:
    """Leaves a folder behind if it is unpickled."""

    def __reduce__(self):
        return os.mkdir, ("unpickled",)


@pytest.mark.parametrize(
    ("write", "cause"),
    [
        (lambda file: None, "is empty"),
        (lambda file: file.write(VALUES.tobytes()), "if it is raw binary, give --input-dtype"),
        (lambda file: file.write(b"1,2,3\n"), "it is text"),
        (lambda file: np.savez(file, VALUES), "a zip archive"),
        (lambda file: file.write(gzip.compress(b"")), "gzip"),
        (lambda file: pickle.dump(Marker(), file), "a pickle, which is never loaded"),
        (lambda file: np.save(file, np.array([Marker()])), "pickled Python objects"),
        (lambda file: np.save(file, np.zeros(2, "i4,f4")), "holds records"),
        (lambda file: np.save(file, ["text"]), "unsupported dtype '<U4'"),
        (lambda file: np.save(file, [1j]), "unsupported dtype '<c16'"),
        (lambda file: np.save(file, np.zeros(2, ml_dtypes.float8_e4m3fn)), "--input-dtype"),
        (lambda file: (np.save(file, VALUES), np.save(file, VALUES)), "has the wrong size"),
        (lambda file: file.write(b"\x93NUMPY\x09\x00"), "unknown .npy version 9.0"),
        (lambda file: file.write(b"\x93NUMPY\x02\x00\xff\xff\xff\xff"), "too long"),
        (lambda file: file.write(npy_bytes("print('hello')")), "damaged"),
        (lambda file: file.write(npy_bytes("[" * 5000)), "damaged"),
        (lambda file: file.write(npy_bytes(header_of(shape=(-1,)))), "damaged"),
        (lambda file: file.write(npy_bytes(header_of(shape=(2**70,)))), "is truncated"),
        (lambda file: file.write(npy_bytes(header_of(shape=(2**70, 0)))), "dimension"),
    ],
)
def test_another_format_is_refused(write, cause):
    with open("x.npy", "wb") as file:
        write(file)
    error = error_of("bincount x.npy")
    assert error.startswith("x.npy: ")
    assert cause in error
    assert os.listdir() == ["x.npy"]


def image_writer(kind):
    return lambda file: Image.fromarray(VALUES.astype(np.uint8)).save(file, kind)


def write_tar(file):
    with tarfile.open(fileobj=file, mode="w") as archive:
        archive.addfile(tarfile.TarInfo("x"))


def write_wav(file):
    with wave.open(file, "wb") as sound:
        sound.setparams((1, 4, 8000, 0, "NONE", ""))
        sound.writeframes(VALUES.tobytes())


@pytest.mark.parametrize(
    ("write", "named"),
    [
        (lambda file: file.write(gzip.compress(VALUES.tobytes())), "gzip"),
        (lambda file: file.write(bz2.compress(VALUES.tobytes())), "bzip2"),
        (lambda file: file.write(lzma.compress(VALUES.tobytes())), "xz"),
        (lambda file: np.savez(file, VALUES), "zip"),
        (write_tar, "tar"),
        (write_wav, "WAV"),
        *((lambda file, n=n: pickle.dump(VALUES, file, n), "pickle") for n in range(2, 6)),
        *((image_writer(k), k) for k in ("PNG", "JPEG", "GIF", "TIFF", "BMP", "WebP", "PPM")),
    ],
)
def test_a_container_is_not_read_as_numbers_unless_it_is_named_raw(write, named):
    write(content := io.BytesIO())
    counts = np.bincount(np.frombuffer(content.getvalue(), np.uint8))
    for name in ("x.dat", "x.bin", "x.RAW"):
        Path(name).write_bytes(content.getvalue())
    assert named in error_of("bincount x.dat --input-dtype uint8")
    assert named in error_of("compare x.bin x.dat --actual-dtype uint8 --golden-dtype uint8")
    assert named in run("histogram x.dat").err
    assert run("histogram x.bin").err == ""
    for name in ("x.bin", "x.RAW"):
        assert_same_bits(result_of("bincount --input-dtype uint8", name), counts)


@pytest.mark.parametrize("name", ["ids.csv", "ids"])
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize("text", ["0,2,2", "0\n2\n2\n", "n°;é\r\n0;2,5\r\n", "[0, 2]", "0\t2\r"])
def test_text_is_not_read_as_numbers(name, encoding, text):
    Path(name).write_bytes(text.encode(encoding))
    assert "-dtype" not in error_of("bincount", name)
    for options in ("", "--input-dtype uint8"):
        assert "it is text; convert it" in error_of(f"bincount {name} {options}")


@pytest.mark.parametrize("encoding", ["utf-16-le", "utf-16-be", "utf-32"])
def test_a_name_says_that_a_file_is_text_in_any_encoding(encoding):
    Path("ids.csv").write_text("0,2\n", encoding)
    assert "it is text" in error_of("bincount ids.csv --input-dtype uint8")


@pytest.mark.parametrize(
    ("text", "values"), [("0,2\n", [0, 2]), ("1;2\n", [1, 2]), ("0.5 2\n", [0.5, 2])]
)
def test_the_advice_for_text_converts_it(text, values):
    Path("it's.csv").write_text(text)
    exec(error_of("bincount", "it's.csv").partition("as with ")[2], {"numpy": np})
    assert_same_bits(np.load("input.npy"), np.array(values))


@pytest.mark.parametrize(
    "values",
    [np.int32([640, 1]), np.uint16([0x8B1F, 7]), np.uint8([66, 77, 50]), np.uint8([10, 9])],
)
def test_raw_binary_that_only_starts_like_another_format(values):
    values.tofile("x.dat")
    assert_same_bits(result_of("bincount x.dat --input-dtype", values.dtype), np.bincount(values))


def test_histogram_notes_that_it_counts_a_header():
    save(x=VALUES)
    content = Path("x.npy").read_bytes()
    outcome = run("histogram x.npy -o counts.npy")
    assert (outcome.status, outcome.out) == (0, "")
    assert outcome.err.startswith("segbin: note: x.npy is a .npy file, and its header is counted")
    assert_same_bits(np.load("counts.npy"), segbin.byte_histogram(content))
    piped = subprocess.run([*SEGBIN, "histogram"], input=content, capture_output=True, check=True)
    assert b"use segbin bincount" in piped.stderr


def test_exp_segsum_notes_that_raw_binary_is_one_row():
    np.zeros(6, np.float32).tofile("x.bin")
    line = "exp-segsum x.bin --input-dtype float32"
    outcome = run(line)
    assert outcome.out.startswith("float32, shape (6, 6)")
    assert outcome.err.startswith("segbin: note: x.bin is taken as one row of 6 elements")
    assert result_of(line, "--input-shape", 6).shape == (6, 6)


def test_npy_cut_at_any_byte_is_refused():
    save(x=VALUES)
    for size in reversed(range(1, os.path.getsize("x.npy"))):
        os.truncate("x.npy", size)
        assert error_of("bincount x.npy").startswith("x.npy: is truncated")


def test_a_file_that_shrinks_between_passes_is_refused(monkeypatch):
    save(x=VALUES)
    monkeypatch.setattr(streaming, "_slots", lambda *_: os.truncate("x.npy", 130) or (3,))
    assert error_of("bincount x.npy") == "x.npy: was truncated while it was read"


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (
            "x.bin --input-dtype int32 --input-shape 4,2",
            "x.bin: has the wrong size: int32 of shape (4, 2) takes 32 bytes, but there are 24",
        ),
        ("x.bin --input-dtype int32 --input-shape 4,-1", "x.bin: has the wrong size"),
        ("odd.bin --input-dtype int32", "odd.bin: has the wrong size"),
        ("x.npy --input-dtype int64", "x.npy: holds int32, but --input-dtype says int64"),
        ("x.npy --input-shape 3,2", "x.npy: has shape (2, 3), but --input-shape says (3, 2)"),
        ("x.npz --input-dtype uint8", "x.npz: is not a .npy file"),
        ("absent.npy", "absent.npy: No such file or directory"),
        (".", ".: Is a directory"),
        ("/dev/null", "/dev/null: must be a regular file"),
    ],
)
def test_a_file_that_is_not_as_stated_is_refused(arguments, message):
    save(x=VALUES)
    np.savez("x.npz", VALUES)
    VALUES.tofile("x.bin")
    Path("odd.bin").write_bytes(bytes(7))
    assert error_of(f"bincount {arguments}").startswith(message)


def test_a_name_with_control_characters_stays_on_one_line():
    assert error_of("histogram", "a\nb\x1b[2J") == r"a\nb\x1b[2J: No such file or directory"


@pytest.mark.parametrize(
    ("module", "arguments"),
    [("ml_dtypes", "--weights w.npy"), ("matplotlib.figure", "--plot a.png")],
)
def test_a_missing_extra_is_named(module, arguments, monkeypatch):
    save(x=VALUES, w=VALUES.astype(bfloat16))
    monkeypatch.setitem(sys.modules, module, None)
    assert error_of(f"bincount x.npy {arguments}").endswith("pip install 'segbin[cli]'")


def test_raw_output():
    save(x=VALUES)
    assert run("bincount x.npy -o counts.bin").status == 0
    assert Path("counts.bin").read_bytes() == COUNTS.tobytes()


def test_an_output_keeps_its_link_and_its_permissions():
    save(x=VALUES, target=[0])
    os.chmod("target.npy", 0o640)
    os.symlink("target.npy", "result.npy")
    assert_same_bits(result_of("bincount x.npy"), COUNTS)
    assert os.path.islink("result.npy")
    assert os.stat("target.npy").st_mode & 0o777 == 0o640


@pytest.mark.parametrize(
    ("path", "cause"),
    [
        ("absent/y.npy", "No such file or directory"),
        ("x.npy/y.npy", "Not a directory"),
        ("pipe.npy", "exists, and is not a regular file"),
        ("./x.npy", "is also an input, and would be overwritten"),
    ],
)
def test_a_bad_output_is_refused_before_the_work(path, cause):
    save(x=[-1])
    os.mkfifo("pipe.npy")
    assert error_of("bincount x.npy -o", path) == f"{path}: {cause}"


@pytest.fixture
def old_output(in_empty_folder):
    """Checks afterwards that y.npy is as it was, and that nothing was left beside it."""
    save(x=np.zeros(300))
    Path("y.npy").write_text("old")
    yield
    assert Path("y.npy").read_text() == "old"
    assert sorted(os.listdir()) == ["x.npy", "y.npy"]


@pytest.mark.usefixtures("old_output")
def test_a_write_that_runs_out_of_room_changes_nothing():
    process = subprocess.run(
        [*SEGBIN, "exp-segsum", "x.npy", "-o", "y.npy"],
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (100_000, 100_000)),
        capture_output=True,
        text=True,
        check=False,
    )
    assert (process.returncode, process.stderr) == (2, "segbin: y.npy: File too large\n")


@pytest.mark.usefixtures("old_output")
@pytest.mark.parametrize(
    ("number", "status"), [(signal.SIGINT, -signal.SIGINT), (signal.SIGTERM, 128 + signal.SIGTERM)]
)
def test_a_signal_during_the_write_changes_nothing(number, status):
    code = f"""if True:
        import os, signal, sys
        from segbin import _cli
        signal.signal(signal.SIGINT, signal.default_int_handler)  # A background job ignores it.
        os.fsync = lambda _: signal.raise_signal({int(number)})
        sys.exit(_cli.main())
    """
    command = [sys.executable, "-c", code, "exp-segsum", "x.npy", "-o", "y.npy"]
    process = subprocess.run(command, capture_output=True, check=False)
    assert (process.returncode, process.stderr) == (status, b"")


@pytest.mark.usefixtures("old_output")
def test_one_output_is_not_written_without_the_other():
    def fail(_):
        raise OSError(28, "No space left on device")

    with pytest.raises(OSError, match=r"No space left on device: 'y\.png'"):
        output.write_all({"y.npy": lambda file: file.write(b"new"), "y.png": fail})

"""Runs clang-tidy on the files, except those that have passed before just as they are now.

A pass is kept under a hash of the tool's version, its settings, the file's flags, and the whole
text of everything that the preprocessor reads for it. The checkout's path is left out.
"""

import argparse
import hashlib
import json
import os
import shutil
import subprocess
import sys
import tempfile
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

ROOT = Path.cwd()
OPTIONS = [
    "--quiet",
    "--config-file=.clang-tidy",
    "--header-filter=/(include/segbin|src|cann|python|tests|bench|examples)/",
    "--extra-arg=-Wno-unknown-warning-option",
    "--extra-arg=-Wno-ignored-optimization-argument",
]

Commands = list[dict[str, str]]


def digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()


def file_digest(path: str) -> str:
    return digest(Path(path).read_bytes())


def files_read(tidy: Path, commands: Commands) -> dict[str, set[str]]:
    """By source file. One that cannot be preprocessed is left out, for clang-tidy to explain."""
    as_tidy_sees = [c | {"command": c["command"] + " -D__clang_analyzer__ -w"} for c in commands]
    with tempfile.NamedTemporaryFile("w") as database:
        json.dump(as_tidy_sees, database)
        database.flush()
        scan = [tidy.with_name("clang-scan-deps"), "--format=experimental-full"]
        printed = subprocess.run(
            [*scan, "--compilation-database", database.name], capture_output=True
        ).stdout
    files = defaultdict(set)
    for unit in json.loads(printed)["translation-units"]:
        files[unit["input-file"]].update(unit["file-deps"])
    return files


def make_key(settings: list[str], commands: Commands, files: set[str]) -> str:
    lines = [command["command"] for command in commands]
    lines += [f"{file} {file_digest(file)}" for file in files]
    portable = sorted(line.replace(str(ROOT), "") for line in lines)
    return digest("\n".join(settings + portable).encode())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--build", type=Path, required=True, help="has compile_commands.json")
    parser.add_argument("--cache", type=Path, required=True)
    parser.add_argument("files", nargs="+")
    args = parser.parse_args()
    tidy = Path(shutil.which("clang-tidy") or sys.exit("clang-tidy is not on the PATH")).resolve()
    sources = [str(ROOT / file) for file in args.files]
    database = json.loads((args.build / "compile_commands.json").read_text())
    commands = [command for command in database if command["file"] in sources]
    inputs = files_read(tidy, commands)
    version = subprocess.check_output([tidy, "--version"], text=True).partition("Host CPU")[0]
    settings = [version, file_digest(str(tidy)), *OPTIONS]
    args.cache.mkdir(parents=True, exist_ok=True)

    def record_of(source: str) -> Path | None:
        if source not in inputs:  # The build does not compile it, so clang-tidy guesses its flags.
            return None
        own = [command for command in commands if command["file"] == source]
        return args.cache / make_key(settings, own, {*inputs[source], ".clang-tidy"})

    records = {source: record_of(source) for source in sources}
    due = [source for source, record in records.items() if not (record and record.exists())]
    print(f"dev: clang-tidy has {len(due)} of {len(sources)} files to check", flush=True)

    def passes(source: str) -> bool:
        command = [tidy, *OPTIONS, "-p", args.build, source]
        result = subprocess.run(command, capture_output=True, text=True)
        if result.returncode:  # A pass still prints how many warnings system headers had.
            print(result.stdout + result.stderr, flush=True)
            return False
        # A file that was edited meanwhile may have been checked in either state.
        if (record := records[source]) and record == record_of(source):
            record.touch()
        return True

    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        failures = list(pool.map(passes, due)).count(False)
    if failures:
        sys.exit(f"dev: clang-tidy failed on {failures} of them")


if __name__ == "__main__":
    main()

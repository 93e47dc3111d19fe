"""Makes the binary samples in files/, and repository/ from the text ones. Needs git, and no Python package."""

import hashlib
import os
import shutil
import sqlite3
import struct
import subprocess
import tempfile
import wave
import zlib
from contextlib import closing
from pathlib import Path

import office

HERE = Path(__file__).resolve().parent
FILES = HERE / "files"
# 2024-03-15T10:30:00Z. `TIME` in src/sandbox/samples.rs gives the files the same one.
TIME = 1_710_498_600
DAY = 86_400
ROWS = [(1, "sample", 1.5), (2, "second", 2.5), (3, "third", 4.25)]
# The index cannot know inodes in advance, so git is told to compare only sizes and times.
GIT_CONFIG = """[core]
\trepositoryformatversion = 0
\tbare = false
\tcheckStat = minimal
\ttrustctime = false
[user]
\tname = Sample
\temail = sample@mail.invalid
"""


def picture(path: Path) -> None:
    """Four coloured squares, 128 by 128 pixels in all."""

    def rows(left: list[int], right: list[int]) -> bytes:
        return bytes([0] + left * 64 + right * 64) * 64

    def chunk(kind: bytes, data: bytes) -> bytes:
        return struct.pack(">I", len(data)) + kind + data + struct.pack(">I", zlib.crc32(kind + data))

    pixels = rows([200, 60, 60], [60, 160, 90]) + rows([50, 100, 200], [240, 240, 240])
    header = chunk(b"IHDR", struct.pack(">IIBBBBB", 128, 128, 8, 2, 0, 0, 0))
    path.write_bytes(b"\x89PNG\r\n\x1a\n" + header + chunk(b"IDAT", zlib.compress(pixels)) + chunk(b"IEND", b""))


def sound(path: Path) -> None:
    """One second of a quiet tone."""
    with wave.open(str(path), "wb") as file:
        file.setnchannels(1)
        file.setsampwidth(2)
        file.setframerate(8000)
        file.writeframes(struct.pack("=8h", 0, 707, 1000, 707, 0, -707, -1000, -707) * 1000)


def archive(path: Path) -> None:
    office.write_zip(path, {name: (FILES / name).read_text() for name in ["notes.txt", "table.csv"]})


def pdf(path: Path) -> None:
    """Two pages of text."""

    def page(contents: int) -> str:
        return (
            f"<< /Type /Page /Parent 2 0 R /MediaBox [0 0 612 792] /Contents {contents} 0 R "
            "/Resources << /Font << /F1 7 0 R >> >> >>"
        )

    def text(heading: str) -> str:
        stream = f"BT /F1 18 Tf 72 720 Td ({heading}) Tj /F1 12 Tf 0 -30 Td (sample text) Tj ET"
        return f"<< /Length {len(stream)} >>\nstream\n{stream}\nendstream"

    objects = [
        "<< /Type /Catalog /Pages 2 0 R >>",
        "<< /Type /Pages /Kids [3 0 R 4 0 R] /Count 2 >>",
        page(5),
        page(6),
        text("Sample document"),
        text("Second page"),
        "<< /Type /Font /Subtype /Type1 /BaseFont /Helvetica /Encoding /WinAnsiEncoding >>",
        "<< /Title (Sample document) /Author (Sample) /CreationDate (D:20240315103000Z) >>",
    ]
    size = len(objects) + 1
    body, table = "%PDF-1.4\n", f"xref\n0 {size}\n0000000000 65535 f \n"
    for number, content in enumerate(objects, 1):
        table += f"{len(body):010} 00000 n \n"
        body += f"{number} 0 obj\n{content}\nendobj\n"
    trailer = f"trailer\n<< /Size {size} /Root 1 0 R /Info 8 0 R >>\nstartxref\n{len(body)}\n%%EOF\n"
    path.write_bytes((body + table + trailer).encode())


def database(path: Path) -> None:
    with closing(sqlite3.connect(path)) as store, store:
        store.execute("CREATE TABLE sample(id INTEGER PRIMARY KEY, name TEXT, value REAL)")
        store.execute("CREATE TABLE notes(id INTEGER PRIMARY KEY, sample_id INTEGER, body TEXT)")
        store.executemany("INSERT INTO sample VALUES (?, ?, ?)", ROWS)
        store.execute("INSERT INTO notes VALUES (1, 1, 'sample text'), (2, 2, 'second line')")


def repository(texts: dict[str, bytes], work: Path, out: Path) -> None:
    """Three commits of the text files."""

    def git(*arguments: str, time: int = TIME) -> str:
        dates = {f"GIT_{role}_DATE": f"{time} +0000" for role in ["AUTHOR", "COMMITTER"]}
        variables = {"PATH": os.environ["PATH"], "GIT_CONFIG_NOSYSTEM": "1", **dates}
        return subprocess.check_output(["git", *arguments], cwd=work, env=variables, text=True)

    def commit(files: dict[str, bytes], message: str, time: int) -> None:
        for name, content in files.items():
            (work / name).parent.mkdir(exist_ok=True)
            (work / name).write_bytes(content)
        git("add", ".")
        git("commit", "--message", message, time=time)

    git("init", "--initial-branch=main")
    (work / ".git/config").write_text(GIT_CONFIG)
    early = texts | {"notes.txt": b"sample text\n"}
    commit({name: early[name] for name in early if name.endswith((".txt", ".md"))}, "Add sample notes", TIME - 2 * DAY)
    git("tag", "v1.0.0")
    commit(early, "Add sample data", TIME - DAY)
    git("branch", "sample")
    commit(texts, "Extend the notes", TIME)

    # Git's own index would hold this machine's inodes and user.
    index = b"DIRC" + struct.pack(">II", 2, len(texts))
    for name, content in sorted(texts.items()):
        stat = struct.pack(">10I", TIME, 0, TIME, 0, 0, 0, 0o100644, 0, 0, len(content))
        entry = stat + bytes.fromhex(git("rev-parse", f"HEAD:{name}")) + struct.pack(">H", len(name)) + name.encode()
        index += entry + bytes(8 - len(entry) % 8)
    (work / ".git/index").write_bytes(index + hashlib.sha1(index).digest())

    shutil.rmtree(out, ignore_errors=True)
    for pattern in ["HEAD", "config", "index", "refs/*/*", "objects/??/*"]:
        for file in (work / ".git").glob(pattern):
            copy = out / file.relative_to(work / ".git")
            copy.parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(file, copy)


def main() -> None:
    writers = {"image.png": picture, "sound.wav": sound, "archive.zip": archive, "document.pdf": pdf, "store.db": database}
    for name, write in writers.items():
        (FILES / name).unlink(missing_ok=True)
        write(FILES / name)
    packages = {"book.xlsx": office.workbook(ROWS), "letter.docx": office.letter(ROWS), "slides.pptx": office.slides()}
    for name, parts in packages.items():
        office.write_zip(FILES / name, parts)
    names = {path.relative_to(FILES).as_posix() for path in FILES.rglob("*") if path.is_file()}
    texts = {name: (FILES / name).read_bytes() for name in names - writers.keys() - packages.keys()}
    with tempfile.TemporaryDirectory() as work:
        repository(texts, Path(work), HERE / "repository")


if __name__ == "__main__":
    main()

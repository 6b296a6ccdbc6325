"""Reads papers, and cuts them into passages that a model can take."""

import hashlib
import io
import logging
from collections.abc import Sequence
from pathlib import Path

import pypdf

from storage.errors import InputError
from storage.files.reading import cause_of, read_bytes, read_text
from storage.literature.entries import Paper

SUFFIXES = (".pdf", ".md", ".markdown", ".txt")
MAX_BYTES = 100_000_000
MAX_PAGES = 500
MAX_CHARACTERS = 2_000_000
_MIN_CHARACTERS = 200
_OVERLAP = 0.1

logging.getLogger("pypdf").setLevel(logging.ERROR)


def paper_files(paths: Sequence[Path]) -> list[Path]:
    """A folder stands for the papers in it and below it, but for hidden ones."""
    files = []
    for path in paths:
        if not path.exists():
            raise InputError(f"there is no file or folder {path}")
        below = (f for f in path.rglob("*") if not any(p.startswith(".") for p in f.relative_to(path).parts))
        found = [f for f in (sorted(below) if path.is_dir() else [path]) if f.suffix.lower() in SUFFIXES]
        if not (found := [file for file in found if file.is_file()]):
            raise InputError(f"{path} holds no paper; their names end in {', '.join(SUFFIXES)}")
        files += found
    return list(dict.fromkeys(files))


def read_paper(file: Path) -> Paper:
    try:
        if file.suffix.lower() == ".pdf":
            text = _pdf_text(read_bytes(file, MAX_BYTES))
        else:
            text = read_text(file, MAX_BYTES)
    except (OSError, ValueError) as error:
        raise InputError(cause_of(error)) from None
    if len(text) > MAX_CHARACTERS:
        raise InputError(f"it has over {MAX_CHARACTERS:,} characters")
    if len(text := text.strip()) < _MIN_CHARACTERS:
        raise InputError("it has next to no text; a scan needs OCR first")
    data = text.encode(errors="replace")  # a PDF's font may map a letter to half a surrogate pair
    name = file.name.encode(errors="replace").decode()
    return Paper(id=hashlib.sha256(data).hexdigest()[:16], name=name, text=data.decode())


def passages(text: str, size: int) -> list[str]:
    """They overlap, so that an equation at the end of one is whole in the next."""
    overlap = int(size * _OVERLAP)
    return [text[start : start + size] for start in range(0, max(len(text) - overlap, 1), size - overlap)]


def _pdf_text(data: bytes) -> str:
    try:
        pages = pypdf.PdfReader(io.BytesIO(data)).pages
        if len(pages) > MAX_PAGES:
            raise ValueError(f"it has over {MAX_PAGES} pages")
        return "\n".join(page.extract_text() for page in pages)
    except Exception as error:  # pypdf raises almost any type on a damaged file
        raise InputError(f"it cannot be read as a PDF: {error}") from None

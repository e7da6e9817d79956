"""Write sections as report.html, with each figure and table also as a file."""

import json
import re
from base64 import b64encode
from collections.abc import Mapping, Sequence
from dataclasses import replace
from hashlib import sha256
from pathlib import Path

import jinja2

from benchbed.report.document import Block, Chart, Section, Table
from benchbed.report.render.markup import to_latex, to_markdown
from benchbed.results.atomic import write_atomically

#: The checksum of each figure and table written, so that the next run removes only those.
_MANIFEST = ".report-files.json"


def publish(title: str, subtitle: str, sections: Sequence[Section], out: Path) -> Path:
    stems: set[str] = set()
    sections = [
        Section(section.title, [_with_file_name(block, stems) for block in section.blocks])
        for section in sections
        if section.blocks
    ]
    files = {}
    for block in (block for section in sections for block in section.blocks):
        if isinstance(block, Chart):
            files[f"figures/{block.name}.svg"] = block.svg
        elif isinstance(block, Table):
            files[f"tables/{block.name}.tex"] = to_latex(block).encode()
            files[f"tables/{block.name}.md"] = to_markdown(block).encode()
    _replace_files(files, out)

    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(Path(__file__).parent),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters["base64"] = lambda data: b64encode(data).decode()
    template = environment.get_template("report.html.jinja")
    page = template.render(title=title, subtitle=subtitle, sections=sections)
    write_atomically(out / "report.html", page.encode(errors="replace"))
    return out / "report.html"


def _with_file_name(block: Block, taken: set[str]) -> Block:
    if not isinstance(block, Chart | Table):
        return block
    base = re.sub(r"[^a-z0-9_]+", "-", block.name.lower())[:80].strip("-")
    stem, copy = base, 1
    while f"{block.kind}/{stem}" in taken:
        copy += 1
        stem = f"{base}-{copy}"
    taken.add(f"{block.kind}/{stem}")
    return replace(block, name=stem)


def _replace_files(files: Mapping[str, bytes], out: Path) -> None:
    try:
        earlier = json.loads((out / _MANIFEST).read_bytes())
    except (FileNotFoundError, ValueError):
        earlier = {}
    for path in (*out.glob("figures/*"), *out.glob("tables/*")):
        name = path.relative_to(out).as_posix()
        # A file that the user has edited is no longer ours to remove.
        if name in earlier.keys() - files.keys() and _checksum(path.read_bytes()) == earlier[name]:
            path.unlink()
    # Written first, so that an interrupted run leaves no file that the next does not know.
    checksums = {name: _checksum(data) for name, data in files.items()}
    write_atomically(out / _MANIFEST, json.dumps(checksums, indent=1).encode())
    for name, data in files.items():
        write_atomically(out / name, data)


def _checksum(data: bytes) -> str:
    return sha256(data).hexdigest()

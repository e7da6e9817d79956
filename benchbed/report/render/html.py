"""Write sections as report.html, with each figure and table also as a file."""

import re
from base64 import b64encode
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import jinja2

from benchbed.report.document import Block, Chart, Section, Table
from benchbed.report.render.latex import Paper, to_latex
from benchbed.report.render.markup import printed_groups, to_markdown


def write_page(
    title: str, subtitle: str, sections: Sequence[Section], folder: Path, paper: Paper
) -> Path:
    stems: set[str] = set()
    sections = [
        Section(section.title, [_with_file_name(block, stems) for block in section.blocks])
        for section in sections
    ]
    files = {}
    for block in (block for section in sections for block in section.blocks):
        if isinstance(block, Chart):
            files[f"figures/{block.name}.svg"] = block.svg
            if block.pdf:
                files[f"figures/{block.name}.pdf"] = block.pdf
        elif isinstance(block, Table):
            files[f"tables/{block.name}.tex"] = to_latex(block, paper).encode()
            files[f"tables/{block.name}.md"] = to_markdown(block).encode()
    for name, data in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(data)
    page = page_text(title, subtitle, sections)
    (folder / "report.html").write_bytes(page.encode(errors="replace"))
    return folder / "report.html"


def page_text(
    title: str, subtitle: str, sections: Sequence[Section], embedded: bool = False
) -> str:
    """An `embedded` page has no folder, and no address for its links."""
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(Path(__file__).parent),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters["base64"] = lambda data: b64encode(data).decode()
    environment.filters["printed_groups"] = printed_groups
    template = environment.get_template("report.html.jinja")
    sections = [section for section in sections if section.blocks]
    return template.render(title=title, subtitle=subtitle, sections=sections, embedded=embedded)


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

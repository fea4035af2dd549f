"""Writes the docs' tables of constants from their declarations: `python -m tests.constant_tables`.

A table follows a line such as `<!-- nec.episodic.constants:MEMORY -->`, which names a list of declarations, or
a dict of values.
"""

import re

from nec.config import Kind
from nec.config.constant import UNSET
from nec.config.resolve import constants_file
from nec.core.imports import imported
from nec.core.revision import PACKAGE

PAGES = sorted((PACKAGE.parent / "docs").glob("*.md"))


def row(constant):
    values = []
    for kind in (Kind(images=False), Kind(images=True)):
        default = constant.default_for(kind)
        values.append(constants_file(kind)[0][constant.name] if default is UNSET else default)
    meaning = constant.meaning.replace("|", r"\|") + (f" In {constant.unit}." if constant.unit else "")
    on_images = "" if values[1] == values[0] else f"`{values[1]!r}`"
    return f"| `{constant.name}` | {meaning} | `{values[0]!r}` | {on_images} |\n"


def table(match):
    if isinstance(imported(match[1]), dict):
        rows = "".join(f"| `{name}` | `{value!r}` |\n" for name, value in imported(match[1]).items())
        return f"<!-- {match[1]} -->\n| constant | value |\n|---|---|\n{rows}"
    head = "| constant | meaning | default | on images |\n|---|---|---|---|\n"
    return f"<!-- {match[1]} -->\n{head}{''.join(map(row, imported(match[1])))}"


def renewed(page):
    return re.sub(r"(?m)^<!-- (nec\S+:\w+) -->\n(\|.*\n)*", table, page.read_text())


if __name__ == "__main__":
    for page in PAGES:
        page.write_text(renewed(page))

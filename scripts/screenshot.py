"""Makes the README's picture from real output. Run `make demo` first."""

import os
import re
import subprocess
import sys
from pathlib import Path

from rich.console import Console
from rich.text import Text

INDEX = ".venv/demo-index"
COMMANDS = [
    ["search", INDEX, "my brakes are squealing", "-k", "2"],
    ["explain", INDEX, "what does E21 mean"],
]
COLUMNS = 92
PICTURE = Path("docs/search.svg")


def coloured_output(arguments: list[str]) -> Text:
    cince = Path(sys.executable).with_name("cince")
    environment = {**os.environ, "FORCE_COLOR": "1", "COLUMNS": str(COLUMNS)}
    output = subprocess.check_output([cince, *arguments], env=environment, text=True)
    return Text.from_ansi(output.rstrip("\n"))


def main() -> None:
    screen = Console(record=True, width=COLUMNS)
    for arguments in COMMANDS:
        screen.print(Text(f"$ cince {subprocess.list2cmdline(arguments)}", "bold"))
        screen.print(coloured_output(arguments), end="\n\n")
    svg = screen.export_svg(title="cince", unique_id="cince")
    # Without its web fonts, the picture loads nothing from elsewhere.
    svg = re.sub(r"@font-face \{.*?\}", "", svg, flags=re.DOTALL)
    PICTURE.write_text(svg, "utf-8")


if __name__ == "__main__":
    main()

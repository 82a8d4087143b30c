"""Draws the README's chart from the table of first results: chart.py < docs/benchmarks.md > docs/start.svg"""

import math
import re
import sys
from html import escape

PANELS = {
    "PoCL 3.1, small": "PoCL 3.1, a file of 3 kernels",
    "PoCL 3.1, hashcat": "PoCL 3.1, a program of hashcat's",
    "H100, heavy": "NVIDIA H100, 40 heavy kernels",
}
BARS = {
    "source": "from source",
    "driver's binary from a file": "the driver's binary, from a file",
    "driver's cache, warm": "the driver's cache, warm",
    "libclcache, from the cache": "clcc, on a fresh machine",
}
LEFT, DECADE, ROW = 210, 100, 20


def first_results(text, column):
    section = re.search(r"^(\| First result.*?)\n\n", text, re.M | re.S).group(1)
    rows = [[cell.strip() for cell in line.strip("|").split("|")] for line in section.splitlines()]
    return {row[0]: row[rows[0].index(column)] for row in rows[2:]}


def label(x, y, text, extra=""):
    return f'<text x="{x:.0f}" y="{y}" {extra}>{escape(text)}</text>'


def main():
    text = sys.stdin.read()
    parts = [label(10, 22, "From a ready context to the first finished kernel (log scale)", 'font-size="15"')]
    y = 30
    for column, title in PANELS.items():
        y += ROW + 4
        parts.append(label(10, y, title, 'font-weight="bold"'))
        times = first_results(text, column)
        for way, name in BARS.items():
            y += ROW
            width = DECADE * math.log10(float(times[way].replace(",", "")))
            colour = "#1a7f37" if "clcc" in name else "#9aa4ae"
            parts.append(label(LEFT - 8, y, name, 'text-anchor="end"'))
            parts.append(f'<rect x="{LEFT}" y="{y - 12}" width="{width:.0f}" height="15" fill="{colour}"/>')
            parts.append(label(LEFT + width + 6, y, f"{times[way]} ms"))
    print(f'<svg xmlns="http://www.w3.org/2000/svg" width="750" height="{y + 16}" font-family="sans-serif" font-size="13">')
    print('<rect width="100%" height="100%" fill="white"/>', *parts, "</svg>", sep="\n")


main()

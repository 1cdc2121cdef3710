"""Measurements of files that have a physical size."""

import re
import shutil
import statistics
import subprocess
from itertools import combinations
from xml.etree import ElementTree

import pytest

from genomekit.render.text import measure_text_width

POINTS_PER_MM = 72 / 25.4
_ANCHOR_FRACTIONS = {"start": 0, "middle": 0.5, "end": 1}

requires_poppler = pytest.mark.skipif(not shutil.which("pdftotext"), reason="needs poppler-utils")


class PrintedPage:
    """The size of a page, and each text with its box (left, top, right, bottom), in points."""

    def __init__(self, width, height, boxes, font_sizes):
        self.width, self.height, self.boxes, self.font_sizes = width, height, boxes, font_sizes
        self.text = " ".join(text for text, _ in boxes)

    @classmethod
    def from_diagram(cls, diagram):
        root = ElementTree.fromstring(diagram.to_svg())
        width, height = (float(root.get(side).removesuffix("pt")) for side in ("width", "height"))
        scale, boxes, font_sizes = width / float(root.get("viewBox").split()[2]), [], []

        def collect_texts(element, offset):
            offset += complex(*map(float, re.findall(r"[-\d.]+", element.get("transform", ""))))
            if element.tag.endswith("text") and element.text:
                size = float(element.get("font-size")) * scale
                length = measure_text_width(element.text, size, "font-weight" in element.attrib)
                point = (offset + complex(float(element.get("x")), float(element.get("y")))) * scale
                left = point.real - length * _ANCHOR_FRACTIONS[element.get("text-anchor")]
                box = left, point.imag - 0.76 * size, left + length, point.imag + 0.24 * size
                boxes.append((element.text, box))
                font_sizes.append(size)
            for child in element:
                collect_texts(child, offset)

        collect_texts(root, 0j)
        return cls(width, height, boxes, font_sizes)

    @classmethod
    def from_pdf(cls, path):
        """Read the words of `path`. Poppler's box of a word is 1.164 font sizes of DejaVu Sans."""
        page = ElementTree.fromstring(_run_poppler("pdftotext", "-bbox", path, "-")).find(
            ".//{*}page"
        )
        boxes, font_sizes = [], []
        for word in page:
            left, top, right, bottom = (
                float(word.get(k)) for k in ("xMin", "yMin", "xMax", "yMax")
            )
            boxes.append((word.text, (left + 0.5, top + 0.5, right - 0.5, bottom - 0.5)))
            font_sizes.append((right - left, bottom - top))
        # A rotated word has its font size as its width.
        unrotated_height = statistics.mode(round(height, 2) for _, height in font_sizes)
        font_sizes = [
            min(sides, key=lambda s: abs(s - unrotated_height)) / 1.164 for sides in font_sizes
        ]
        return cls(float(page.get("width")), float(page.get("height")), boxes, font_sizes)

    def assert_is_legible(self, millimetres, font_size=8, width_tolerance=0.001):
        assert self.width == pytest.approx(millimetres * POINTS_PER_MM, abs=width_tolerance)
        assert self.font_sizes == pytest.approx([font_size] * len(self.boxes), abs=0.02)
        for text, (left, top, right, bottom) in self.boxes:
            assert 0 <= left <= right <= self.width, text
            assert 0 <= top <= bottom <= self.height, text
        for (first, a), (second, b) in combinations(self.boxes, 2):
            assert a[2] <= b[0] or b[2] <= a[0] or a[3] <= b[1] or b[3] <= a[1], (first, second)


def assert_fonts_are_embedded(path):
    lines = _run_poppler("pdffonts", path).splitlines()[2:]
    assert lines
    assert all(re.search(r"TrueType +\S+ +yes yes yes", line) for line in lines), lines


def _run_poppler(*command):
    return subprocess.run(command, capture_output=True, text=True, check=True).stdout

"""Colours that share a chart can be told apart in both themes, also with colour blindness.

The matrices are those of Machado, Oliveira and Fernandes (2009) for the full loss of one kind of cone.
Distances are in Ottosson's Oklab, times 100, where about 2 is just noticeable.
"""

import itertools
import re

import numpy as np
import pytest
from harness import ROOT
from page.pages import page_of

VISIONS = {
    "usual": np.eye(3),
    "protanopia": [
        [0.152286, 1.052583, -0.204868],
        [0.114503, 0.786281, 0.099216],
        [-0.003882, -0.048116, 1.051998],
    ],
    "deuteranopia": [
        [0.367322, 0.860646, -0.227968],
        [0.280085, 0.672501, 0.047413],
        [-0.01182, 0.04294, 0.968881],
    ],
    "tritanopia": [
        [1.255528, -0.076749, -0.178779],
        [-0.078411, 0.930809, 0.147602],
        [0.004733, 0.691367, 0.3039],
    ],
}
TO_CONES = [[0.412221, 0.536333, 0.051446], [0.211903, 0.6807, 0.107397], [0.088302, 0.281719, 0.629979]]
TO_OKLAB = [[0.210454, 0.793618, -0.004072], [1.977998, -2.428592, 0.450594], [0.025904, 0.782772, -0.808676]]
LEAST_DISTANCE = 7

THEME = (ROOT / "analyzer/page/style/theme.css").read_text()
PHASES = ["dataloader", "forward", "backward", "optimization", "evaluation"]
CHARTS = [
    [*PHASES, "kernel", "communication", "transfer"],
    [*PHASES, "host"],
    ["host", "launch", "computation", "communication", "transfer", "wait"],
    ["operator", "operator_inner", "module", "range", "runtime", "python", "internal", "communication"],
    ["prefill", "decode", "mixed"],
    re.findall(r"--(category-\w+)", THEME),
    re.findall(r"--(memory-(?!unknown)\w+)", THEME),
]


def linear_colour(page, name):
    probe = "(body, name) => { body.style.color = `var(--${name})`; return getComputedStyle(body).color; }"
    encoded = np.array(re.findall(r"\d+", page.locator("body").evaluate(probe, name)), float) / 255
    return np.where(encoded <= 0.04045, encoded / 12.92, ((encoded + 0.055) / 1.055) ** 2.4)


def seen(colour, vision):
    return 100 * np.dot(TO_OKLAB, np.cbrt(np.dot(TO_CONES, np.clip(np.dot(VISIONS[vision], colour), 0, 1))))


def luminance(colour):
    return np.dot(colour, [0.2126, 0.7152, 0.0722]) + 0.05


@pytest.mark.parametrize("theme", ["light", "dark"])
def test_the_colours_of_a_chart_differ_and_can_carry_text(show, demo, tmp_path, theme):
    page = show(page_of(tmp_path, "report", demo.trace))
    page.emulate_media(color_scheme=theme)
    colours = {name: linear_colour(page, name) for name in {"ink", *itertools.chain(*CHARTS)}}
    page.locator("body").evaluate("(body) => body.style.color = ''")
    assert [
        (a, b, vision)
        for chart in CHARTS
        for a, b in itertools.combinations(chart, 2)
        for vision in VISIONS
        if np.linalg.norm(seen(colours[a], vision) - seen(colours[b], vision)) < LEAST_DISTANCE
    ] == []
    ink = colours.pop("ink")
    assert [name for name, colour in colours.items() if luminance(colour) / luminance(ink) < 4.5] == []

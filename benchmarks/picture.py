"""Make the README's picture: a results page, from its first heading to its first plots.

python benchmarks/picture.py WORKSPACE docs/results-page.png

Run `dvc repro` in the workspace first, with benchmarks/emodb.yaml as its params.yaml.
"""

import shutil
import sys
from pathlib import Path

from playwright.sync_api import sync_playwright

from emodsc.pipeline.workspace import Workspace

WIDTH, MARGIN = 1000, 12

if __name__ == "__main__":
    workspace, picture = Workspace(Path(sys.argv[1]).absolute()), sys.argv[2]
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        page = browser.new_page(viewport={"width": WIDTH, "height": 2000}, device_scale_factor=1.5)
        page.goto(workspace.results_page.as_uri())
        top, end = (page.locator(each).first.bounding_box()["y"] for each in ("h2", "details"))
        clip = {"x": 0, "y": top - MARGIN, "width": WIDTH, "height": end - top + MARGIN}
        page.screenshot(path=picture, clip=clip)

"""What a stored file of another format version is told."""

import json

import polars as pl
import pytest

from emodsc import EmodscError, load_model
from emodsc.core.errors import require_version
from emodsc.core.parquet import read_frame, write_frame


@pytest.mark.parametrize(
    ("version", "advice"),
    [
        (1, "older emodsc. This one reads 2 and 3. To rebuild it, run `dvc repro`.$"),
        (4, "newer emodsc. .* Upgrade emodsc to keep it. To rebuild it, run `dvc repro`.$"),
        (None, "no emodsc writes. This one reads 2 and 3. To rebuild it"),
    ],
)
def test_a_table_of_another_version_can_be_rebuilt(tmp_path, version, advice):
    write_frame(tmp_path / "table", pl.DataFrame({"a": [1]}), version)
    with pytest.raises(EmodscError, match=advice):
        read_frame(tmp_path / "table", 2, 3)


@pytest.mark.parametrize("version", [2, 3])
def test_a_reader_takes_each_of_its_versions(tmp_path, version):
    write_frame(tmp_path / "table", pl.DataFrame({"a": [1]}), version, note="kept")
    assert read_frame(tmp_path / "table", 2, 3)[1] == {"note": "kept"}


def test_nobody_is_told_to_rebuild_a_model(tmp_path):
    (tmp_path / "model.json").write_text(json.dumps({"version": 99}))
    with pytest.raises(EmodscError, match=r"newer emodsc. This one reads [^.]+. Upgrade emodsc.$"):
        load_model(tmp_path)
    with pytest.raises(EmodscError, match=r"reads 2. Open it with the emodsc that wrote it.$"):
        require_version("model.json", 1, 2, rebuild=None)

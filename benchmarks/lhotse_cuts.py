"""The baseline of long_recordings.py: Lhotse stores the features of a table's cuts.

python benchmarks/lhotse_cuts.py fbank|spectral162 JOBS FOLDER
"""

import csv
import os
import sys
from dataclasses import dataclass
from pathlib import Path

os.environ.update(OMP_NUM_THREADS="1", OPENBLAS_NUM_THREADS="1")

import lhotse  # noqa: E402


@dataclass
class NoSettings:
    pass


class Spectral162(lhotse.FeatureExtractor):
    """Lhotse's features are frames, so the clip's one row is repeated for each second."""

    name, config_type, frame_shift = "spectral162", NoSettings, 1.0

    def feature_dim(self, sampling_rate):
        return 162

    def extract(self, samples, sampling_rate):
        import librosa
        import reference

        sound = librosa.resample(samples[0], orig_sr=sampling_rate, target_sr=reference.SAMPLE_RATE)
        frames = lhotse.utils.compute_num_frames(samples.size / sampling_rate, 1.0, sampling_rate)
        return reference.spectral162(sound).astype("float32")[None].repeat(frames, 0)


if __name__ == "__main__":
    kind, jobs, folder = sys.argv[1], int(sys.argv[2]), Path(sys.argv[3])
    recordings = {path.name: lhotse.Recording.from_file(path) for path in folder.glob("*.wav")}
    with (folder / "segments.csv").open() as file:
        spans = [(r["file"], float(r["start"]), float(r["end"])) for r in csv.DictReader(file)]
    cuts = lhotse.CutSet.from_cuts(
        lhotse.MonoCut(str(n), start, round(end - start, 3), 0, recording=recordings[name])
        for n, (name, start, end) in enumerate(spans)
    )
    extractor = lhotse.Fbank() if kind == "fbank" else Spectral162()
    stored = cuts.compute_and_store_features(extractor, "features", jobs, progress_bar=False)
    stored.to_file("cuts.jsonl.gz")
    print(f"{len(stored):,} rows computed")

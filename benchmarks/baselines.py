"""The same jobs without emodsc, each as a process of its own.

python benchmarks/baselines.py recipe|spectral162|lhotse JOBS OUT FILE_LIST
"""

import sys
import time
from pathlib import Path


def recipe(path):
    import librosa
    import reference

    samples, rate = librosa.load(path, sr=None)
    samples = librosa.resample(
        librosa.effects.trim(samples, top_db=30)[0], orig_sr=rate, target_sr=22_050
    )
    views = samples, reference.noise(samples), reference.stretch(samples), reference.pitch(samples)
    return [(reference.spectral162(view), reference.image(view)) for view in views]


def spectral162(path):
    import librosa
    import reference

    return reference.spectral162(librosa.load(path)[0])


def lhotse(paths, jobs, out):
    import lhotse
    import torch

    torch.set_num_threads(1)
    cuts = lhotse.CutSet.from_cuts(lhotse.Recording.from_file(path).to_cut() for path in paths)
    extractor = lhotse.Fbank(lhotse.FbankConfig(num_mel_bins=80))
    cuts.compute_and_store_features(
        extractor, out, jobs, storage_type=lhotse.NumpyFilesWriter, progress_bar=False
    )


if __name__ == "__main__":
    name, jobs, out, listing = sys.argv[1:]
    files = Path(listing).read_text().splitlines()
    if name == "lhotse":
        lhotse(files, int(jobs), out)
    else:
        from joblib import Parallel, delayed

        work = delayed({"recipe": recipe, "spectral162": spectral162}[name])
        with Parallel(int(jobs)) as parallel:
            parallel(map(work, files[:8]))
            started = time.perf_counter()
            parallel(map(work, files))
        print(time.perf_counter() - started)

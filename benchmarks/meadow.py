"""The whole experiment of the alpine meadow study, beside a spectral and scikit-image script.

206 simulated images of 696 x 520 x 128 (19 GB on disk) become 128 bands, 50 indices, 69 colour
and 512 texture features. Each group is selected inside each fold, and its combinations are
compared with four learners. Give a smaller number of images for a quick run.
"""

from __future__ import annotations

import csv
import itertools
import sys
import tempfile
from pathlib import Path

import numpy as np
from plain_indices import fifty_indices
from spectral.io import envi

LINES, SAMPLES, BANDS, LEVELS = 520, 696, 128, 64
WAVELENGTHS = np.linspace(400, 1000, BANDS).round(1)
STAGES = np.repeat(range(4), (42, 63, 41, 60))
MEASURES = ("homogeneity", "contrast", "second_moment", "entropy")


def simulate(folder: Path, count: int) -> None:
    """From stage to stage the plants cover more, in larger tufts. The stages overlap."""
    from scipy.ndimage import gaussian_filter

    from hyperflora_core.simulation.spectra import plant_spectra, soil_spectra

    rng = np.random.default_rng(0)
    noise = rng.normal(0, 40, (2 * LINES, BANDS, SAMPLES)).astype("float32")
    stages = STAGES[np.linspace(0, len(STAGES) - 1, count).astype(int)]
    header = {"lines": LINES, "samples": SAMPLES, "bands": BANDS, "data type": 12, "byte order": 0}
    header.update({"interleave": "bil", "wavelength": WAVELENGTHS.tolist()})
    for number, stage in enumerate(stages):
        progress = stage + rng.normal(0, 0.3, 3)
        pattern = gaussian_filter(rng.normal(size=(LINES, SAMPLES)), 2 + progress[0] / 2)
        cover = (pattern / pattern.std() + 0.7 * progress[1] - 0.6).clip(0, 1)
        traits = np.array([[0.7 + progress[2] / 10, 0.4, 0.5, 0.6, 0.03, 0.45]])
        ends = np.hstack([plant_spectra(WAVELENGTHS, traits), soil_spectra(WAVELENGTHS)[:, :1]])
        ends = (ends * rng.uniform(8500, 11_500)).astype("float32")
        shares = np.stack([cover, 1 - cover], axis=1).astype("float32")
        with (folder / f"{number}.bil").open("wb") as binary:
            for line, grain in zip(shares, rng.permutation(len(noise))):
                binary.write((ends @ line + noise[grain]).astype("<u2"))
        envi.write_envi_header(folder / f"{number}.hdr", header)
    rows = (f"{number}.bil,S{stage}\n" for number, stage in enumerate(stages))
    (folder / "labels.csv").write_text("".join(["image,stage\n", *rows]))


def peer_features(path: Path) -> np.ndarray:
    from skimage.feature import graycomatrix, graycoprops

    cube = np.asarray(envi.open(path.with_suffix(".hdr"), path).load()) / 10_000
    mean = cube.mean(axis=(0, 1), dtype=float)

    def nearest(nm: int) -> int:
        return int(np.abs(WAVELENGTHS - nm).argmin())

    features = [*mean, *fifty_indices(lambda nm: mean[nearest(nm)]).values()]
    for nm in (640, 550, 470):
        x = (cube[..., nearest(nm)].astype(float) * 2).clip(0, 1)
        features += [
            *np.histogram(np.minimum(x + 5e-7, 1), 20, (0, 1))[0] / x.size,
            x.mean(),
            x.std(),
        ]
        features.append(np.cbrt(np.mean((x - x.mean()) ** 3)))
    for band, nm in enumerate(WAVELENGTHS):
        grey = (cube[..., band] * LEVELS * (2 if nm < 700 else 1)).clip(0, LEVELS - 1)
        matrices = graycomatrix(grey.astype("uint8"), [1], np.arange(4) * np.pi / 4, LEVELS)
        names = ("homogeneity", "contrast", "ASM", "entropy")
        features += [graycoprops(matrices, name).mean() for name in names]
    return np.array(features)


def peer_comparison(table: np.ndarray, stages: np.ndarray) -> float:
    """The best accuracy. scikit-learn lacks CARS and ReliefF, so the cheap F-test stands in."""
    from sklearn.ensemble import RandomForestClassifier
    from sklearn.feature_selection import RFE, SelectKBest
    from sklearn.model_selection import StratifiedKFold
    from sklearn.neighbors import KNeighborsClassifier
    from sklearn.preprocessing import StandardScaler
    from sklearn.svm import SVC
    from xgboost import XGBClassifier

    selectors = (
        SelectKBest(k=20),
        SelectKBest(k=10),
        RFE(RandomForestClassifier(), n_features_to_select=11, step=0.1),
        SelectKBest(k=10),
    )
    learners = SVC(C=100), KNeighborsClassifier(), RandomForestClassifier(), XGBClassifier()
    scores = []
    for train, test in StratifiedKFold(shuffle=True, random_state=0).split(table, stages):
        groups = np.split(StandardScaler().fit(table[train]).transform(table), [128, 178, 247], 1)
        kept = [s.fit(x[train], stages[train]).transform(x) for s, x in zip(selectors, groups)]
        sets = [np.hstack(some) for n in range(1, 5) for some in itertools.combinations(kept, n)]
        scores.append(
            [
                m.fit(x[train], stages[train]).score(x[test], stages[test])
                for x in sets
                for m in learners
            ]
        )
    return float(np.mean(scores, axis=0).max())


def peer(folder: Path, job: str) -> None:
    with (folder / "labels.csv").open() as stream:
        images, stages = zip(*list(csv.reader(stream))[1:])
    if job == "extract":
        np.save(folder / "peer.npy", [peer_features(folder / image) for image in images])
    else:
        print(
            peer_comparison(np.load(folder / "peer.npy"), np.unique(stages, return_inverse=True)[1])
        )


def our_commands(folder: Path) -> dict[str, list[object]]:
    table = folder / "table.csv"
    extract = ["extract-samples", "--folder", folder, "--samples", folder / "labels.csv"]
    extract += ["--features", "all", "--indices", *fifty_indices(np.float64), "--output", table]
    extract += ["--texture-bands", "400-1000", "--texture-measures", *MEASURES]
    compare = ["compare-models", "--input", table, "--field", "stage", "--selector", "by-group"]
    compare += ["--methods", "svm", "knn", "random-forest", "xgboost"]
    return {"extract": extract, "compare": [*compare, "--report", folder / "report.html"]}


def main(folder: Path, count: int) -> None:
    from common import HYPERFLORA, header, measure, row, verdict

    simulate(folder, count)
    header(f"{count} images", "HyperFlora", "script", "speed-up")
    totals = np.zeros(2)
    for job, command in our_commands(folder).items():
        ours = measure([HYPERFLORA, *command], 1)
        theirs = measure([sys.executable, __file__, folder, job], 1)
        totals += ours.seconds, theirs.seconds
        row(job, ours, theirs, f"{theirs.seconds / ours.seconds:.1f}x")
    ratio = totals[1] / totals[0]
    row("both", *(f"{x:.0f} s" for x in totals), f"{ratio:.1f}x, 3x {verdict(ratio >= 3)}")
    table = np.genfromtxt(folder / "table.csv", delimiter=",", skip_header=1)[:, 3:]
    difference = np.abs(table - np.load(folder / "peer.npy")).max()
    print(f"\nGreatest difference in a feature: {difference:.0e}")


if __name__ == "__main__":
    if len(sys.argv) > 2:
        peer(Path(sys.argv[1]), sys.argv[2])
    else:
        with tempfile.TemporaryDirectory() as name:
            main(Path(name), int(sys.argv[1]) if len(sys.argv) > 1 else len(STAGES))

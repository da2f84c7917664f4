"""Slow, plain versions of features, written from their definitions."""

import numpy as np


def grey_levels(band, low, high, levels):
    """With -1 where the band is NaN."""
    steps = np.floor((band.astype(float) - low) / (high - low) * levels + 1e-9).clip(0, levels - 1)
    return np.where(np.isnan(band), -1, steps).astype(int)


def measures_of(grey, pixels, shifts, levels):
    """The eight measures of the pairs that start at these pixels, averaged over the shifts."""
    i, j = np.indices((levels, levels))
    known = {place: level for place, level in np.ndenumerate(grey) if level >= 0}
    results = []
    for down, right in shifts:
        p = np.zeros((levels, levels))
        for y, x in pixels:
            if (y, x) in known and (y + down, x + right) in known:
                p[known[y, x], known[y + down, x + right]] += 1
        if not p.any():
            continue
        p /= p.sum()
        di, dj = i - (i * p).sum(), j - (j * p).sum()
        spread = np.sqrt((di**2 * p).sum() * (dj**2 * p).sum())
        results.append(
            [
                (i * p).sum(),
                (di**2 * p).sum(),
                (p / (1 + (i - j) ** 2)).sum(),
                ((i - j) ** 2 * p).sum(),
                (abs(i - j) * p).sum(),
                -(p[p > 0] * np.log(p[p > 0])).sum(),
                (p**2).sum(),
                (di * dj * p).sum() / spread if spread > 1e-9 else 1,
            ]
        )
    return np.mean(results, axis=0) if results else np.full(8, np.nan)


def moving_texture(grey, window, shifts, levels):
    out = np.full((8, *grey.shape), np.nan)
    steps = range(-(window // 2), window // 2 + 1)
    for y, x in np.argwhere(grey >= 0):
        pixels = [(y + down, x + right) for down in steps for right in steps]
        out[:, y, x] = measures_of(grey, pixels, shifts, levels)
    return out


def colour_of(rgb, white=0.5):
    """From (3, pixels), as the alpine meadow study prints it."""
    features = []
    for channel in np.clip(rgb.astype(float) / white, 0, 1):
        centred = channel - channel.mean()
        features += [*np.histogram(channel, 20, (0, 1))[0] / len(channel), channel.mean()]
        features += [np.sqrt(np.mean(centred**2)), np.cbrt(np.mean(centred**3))]
    return features

"""The paper's way to fit a phase: try many random ferns, and keep the best.

The chosen fern moves only one column of the pose. In the shapes, R is the number of ferns to try.
"""

import numpy as np

from cprtrack._util.compiling import copy_row, helper, kernel
from cprtrack.models.cpr.kernels import BINS
from cprtrack.models.cpr.lanes import LANES, load_row, store_row
from cprtrack.records import WHITE

MAX_THRESHOLD_GREYS = 0.2 * WHITE  # thresholds are drawn from minus this to this
PRIOR_SHARE = 0.01  # each bin also gets this share of the samples as pseudo-samples with the mean target

# Here the lanes hold one sample: a 1 that counts it, and then its targets. One addition sums them all.
_COUNT = 0
_FIRST_TARGET = 1
MAX_OUTPUTS = LANES - _FIRST_TARGET


@kernel
def best_random_fern(
    pixels: np.ndarray, targets: np.ndarray, features: np.ndarray, thresholds: np.ndarray
) -> tuple[int, np.ndarray]:
    """Find the fern and the output that lower the squared error most.

    pixels      (P, samples) uint8
    targets     (samples, O), with O at most `MAX_OUTPUTS`
    features    (R, S); feature f is control point 2f minus control point 2f + 1
    thresholds  (R, S)

    Return the fern's index and its leaves (O, 32), which are zero for the other outputs.
    """
    sample_count, outputs = targets.shape
    samples = np.zeros((sample_count, LANES), np.float32)
    samples[:, _COUNT] = 1
    for sample in range(sample_count):
        copy_row(targets[sample], samples[sample, _FIRST_TARGET:])
    means = samples.sum(axis=0) / sample_count
    prior = PRIOR_SHARE * sample_count

    best_fern = 0
    best_gain = -1.0
    leaves = np.zeros((outputs, BINS), np.float32)
    bins = np.empty(sample_count, np.uint8)
    sums = np.empty((BINS, LANES), np.float32)
    for fern in range(len(features)):
        _find_bins(pixels, features[fern], thresholds[fern], bins)
        sums[:] = 0
        for sample in range(sample_count):
            bin_number = bins[sample]
            store_row(sums, bin_number, load_row(sums, bin_number) + load_row(samples, sample))

        for output in range(outputs):
            lane = _FIRST_TARGET + output
            gain = 0.0  # the fall in the squared error
            for bin_number in range(BINS):
                leaf = _leaf(sums[bin_number, lane], sums[bin_number, _COUNT], means[lane], prior)
                gain += leaf * (2 * sums[bin_number, lane] - leaf * sums[bin_number, _COUNT])
            if gain > best_gain:
                best_fern = fern
                best_gain = gain
                leaves[:] = 0
                for bin_number in range(BINS):
                    leaf = _leaf(sums[bin_number, lane], sums[bin_number, _COUNT], means[lane], prior)
                    leaves[output, bin_number] = leaf
    return best_fern, leaves


@helper
def _find_bins(pixels: np.ndarray, features: np.ndarray, thresholds: np.ndarray, bins: np.ndarray) -> None:
    """Fill `bins` (samples,) for one fern, whose features and thresholds are (S,)."""
    bins[:] = 0
    for test in range(len(features)):
        first_pixels = pixels[2 * features[test]]
        second_pixels = pixels[2 * features[test] + 1]
        # With 16-bit integers throughout, the compiler handles many samples at once.
        threshold = np.int16(np.floor(thresholds[test]))
        for sample in range(len(bins)):
            difference = np.int16(np.int16(first_pixels[sample]) - np.int16(second_pixels[sample]))
            bins[sample] = 2 * bins[sample] + (difference > threshold)


@helper
def _leaf(total: float, count: float, overall_mean: float, prior: float) -> float:
    """The mean target of a bin, shrunk towards the mean of all samples."""
    return (total + prior * overall_mean) / (count + prior)

"""The usual way to fit a phase: gradient boosting of ferns that are grown greedily.

Each fern is fitted to the error that the ferns before it have left, on the next batch of the shuffled
samples. It grows one test at a time, and each test is the best of a few dozen candidates.

The candidates come from random *draws*. A draw is two control points and a sample, and stands for 16
candidates, one in each lane. Candidate i subtracts point `second + i` from point `first + i`, and takes
that sample's difference as its threshold.
"""

from typing import NamedTuple

import numpy as np

from cprtrack._util.compiling import helper, kernel
from cprtrack.models.cpr.kernels import BINS
from cprtrack.models.cpr.lanes import (
    LANES,
    Lanes,
    as_floats,
    load,
    load_row,
    store,
    store_row,
    whole_zeros,
    zeros,
)

DRAW_FIRST_POINT, DRAW_SECOND_POINT, DRAW_SAMPLE = range(3)

# The logistic loss curves by p (1 - p), which is at most a quarter. Scaled by this, a sample weighs up to
# 1 as it does in least squares, so that the same prior suits both.
LOGISTIC_SCALE = 4


class Batch(NamedTuple):
    """The samples that one fern is fitted to. The arrays are filled again for each fern."""

    gradients: np.ndarray  # (batch, O + 1) the weighted error of each output, then the sample's weight
    curvatures: np.ndarray  # (batch, O) the weight of each output
    bins: np.ndarray  # (batch,) by the fern's tests so far


@kernel
def boost_ferns(
    pixels: np.ndarray,
    pixels_by_point: np.ndarray,
    targets: np.ndarray,
    weights: np.ndarray,
    earlier: np.ndarray,
    draws: np.ndarray,
    batch_size: int,
    rate: float,
    prior: float,
    logistic: bool,
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Fit one phase's ferns, and return their pairs (M, S, 2), thresholds (M, S) and leaves (M, O, 32).

    pixels            (samples, P) uint8
    pixels_by_point   (P, samples) the same; the number of samples is a multiple of 16
    targets, weights  (samples, O)
    earlier           (samples, O) the sum of the ferns of earlier phases
    draws             (M, S, draws for each test, 3)
    rate              the share of its step that a fern takes
    prior             pseudo-samples that pull each leaf towards zero
    logistic          whether the ferns' sum is the log odds of the targets, and not their value
    """
    sample_count, outputs = targets.shape
    ferns, depth = draws.shape[:2]
    pairs = np.empty((ferns, depth, 2), np.uint16)
    thresholds = np.empty((ferns, depth), np.float32)
    leaves = np.zeros((ferns, outputs, BINS), np.float32)
    gradients = np.empty((batch_size, outputs + 1), np.float32)
    curvatures = np.empty((batch_size, outputs), np.float32)
    bins = np.empty(batch_size, np.intp)
    batch = Batch(gradients, curvatures, bins)
    totals = np.empty((BINS, outputs + 1), np.float32)
    # The sum of all ferns so far. Its rows are padded to whole lanes.
    fitted = np.zeros((sample_count, (outputs + LANES - 1) // LANES * LANES), np.float32)
    for sample in range(sample_count):
        for output in range(outputs):
            fitted[sample, output] = earlier[sample, output]

    for fern in range(ferns):
        start = fern * batch_size % (sample_count - batch_size + 1)
        _begin_batch(batch, start, targets, weights, fitted, logistic)
        for test in range(depth):
            _sum_gradients(batch, totals)
            first_point, second_point, threshold = _best_test(
                batch, start, pixels, totals[: 2**test], draws[fern, test], prior
            )
            pairs[fern, test, 0] = first_point
            pairs[fern, test, 1] = second_point
            thresholds[fern, test] = threshold
            for row in range(batch_size):
                first_pixel = np.float32(pixels_by_point[first_point, start + row])
                second_pixel = np.float32(pixels_by_point[second_point, start + row])
                bins[row] = 2 * bins[row] + (first_pixel - second_pixel > threshold)
        _sum_gradients(batch, totals)
        _fit_leaves(batch, totals, rate, prior, leaves[fern])
        _add_fern(pixels_by_point, pairs[fern], thresholds[fern], leaves[fern], fitted)
    return pairs, thresholds, leaves


@helper
def _begin_batch(
    batch: Batch, start: int, targets: np.ndarray, weights: np.ndarray, fitted: np.ndarray, logistic: bool
) -> None:
    """Fill the batch with the errors of the samples from `start` on, and put them all in one bin."""
    gradients, curvatures, bins = batch
    batch_size, outputs = curvatures.shape
    for row in range(batch_size):
        sample = start + row
        total_curvature = np.float32(0)
        for output in range(outputs):
            predicted = fitted[sample, output]
            weight = weights[sample, output]
            curvatures[row, output] = weight
            if logistic:
                predicted = np.float32(1) / (np.float32(1) + np.exp(-predicted))
                curvatures[row, output] *= LOGISTIC_SCALE * predicted * (1 - predicted)
                weight *= np.float32(LOGISTIC_SCALE)
            gradients[row, output] = weight * (targets[sample, output] - predicted)
            total_curvature += curvatures[row, output]
        gradients[row, outputs] = total_curvature / outputs
    bins[:] = 0


@helper
def _sum_gradients(batch: Batch, totals: np.ndarray) -> None:
    """Fill `totals` (32, O + 1) with the sum of the gradients in each bin."""
    gradients, _, bins = batch
    totals[:] = 0
    for row in range(len(bins)):
        for column in range(gradients.shape[1]):
            totals[bins[row], column] += gradients[row, column]


@helper
def _best_test(
    batch: Batch, start: int, pixels: np.ndarray, totals: np.ndarray, draws: np.ndarray, prior: float
) -> tuple[int, int, float]:
    """The two control points and the threshold of the candidate that splits the present bins best."""
    gradients, _, bins = batch
    point_count = pixels.shape[1]
    bin_count, columns = totals.shape
    passed_totals = np.empty((bin_count * columns, LANES), np.float32)  # of the samples that pass
    gains = np.empty(LANES, np.float32)
    thresholds = np.empty(LANES, np.float32)
    best = (0, 0, 0.0)
    best_gain = -1.0
    for draw in range(len(draws)):
        first_point = draws[draw, DRAW_FIRST_POINT]
        second_point = draws[draw, DRAW_SECOND_POINT]
        offset = draws[draw, DRAW_SAMPLE] * point_count
        threshold = load(pixels, offset + first_point) - load(pixels, offset + second_point)

        passed_totals[:] = 0
        for row in range(len(gradients)):
            offset = (start + row) * point_count
            difference = load(pixels, offset + first_point) - load(pixels, offset + second_point)
            passed = as_floats(difference > threshold)
            for column in range(columns):
                index = bins[row] * columns + column
                store_row(
                    passed_totals, index, load_row(passed_totals, index) + passed * gradients[row, column]
                )

        store(gains, 0, _gain_of_split(totals, passed_totals, prior))
        store(thresholds, 0, as_floats(threshold) + 0.5)
        for lane in range(LANES):
            if gains[lane] > best_gain:
                best = (first_point + lane, second_point + lane, np.float64(thresholds[lane]))
                best_gain = gains[lane]
    return best


@helper
def _gain_of_split(totals: np.ndarray, passed_totals: np.ndarray, prior: float) -> Lanes:
    """How far the loss falls if each bin is split into the samples that pass a test and those that fail."""
    bin_count, columns = totals.shape
    weight_column = columns - 1
    gain = zeros()
    for bin_number in range(bin_count):
        passed_squares = zeros()
        failed_squares = zeros()
        for output in range(weight_column):
            passed = load_row(passed_totals, bin_number * columns + output)
            failed = totals[bin_number, output] - passed
            passed_squares += passed * passed
            failed_squares += failed * failed
        passed_weight = load_row(passed_totals, bin_number * columns + weight_column)
        failed_weight = totals[bin_number, weight_column] - passed_weight
        gain += passed_squares / (passed_weight + prior) + failed_squares / (failed_weight + prior)
    return gain


@helper
def _fit_leaves(batch: Batch, totals: np.ndarray, rate: float, prior: float, leaves: np.ndarray) -> None:
    """Fill one fern's `leaves` (O, 32) with a share of the weighted mean error in each bin."""
    _, curvatures, bins = batch
    outputs = len(leaves)
    bin_weights = np.empty((BINS, outputs), np.float32)
    bin_weights[:] = prior
    for row in range(len(bins)):
        for output in range(outputs):
            bin_weights[bins[row], output] += curvatures[row, output]
    for bin_number in range(BINS):
        for output in range(outputs):
            leaves[output, bin_number] = rate * totals[bin_number, output] / bin_weights[bin_number, output]


@helper
def _add_fern(
    pixels_by_point: np.ndarray,
    pairs: np.ndarray,
    thresholds: np.ndarray,
    leaves: np.ndarray,
    fitted: np.ndarray,
) -> None:
    """Add one fern's `leaves` (O, 32) to `fitted`, for all samples."""
    sample_count, width = fitted.shape
    by_bin = np.zeros((BINS, width), np.float32)
    for output in range(len(leaves)):
        for bin_number in range(BINS):
            by_bin[bin_number, output] = leaves[output, bin_number]
    bins = np.empty(sample_count, np.int16)
    for sample in range(0, sample_count, LANES):  # the lanes are 16 samples
        bin_numbers = whole_zeros()
        for test in range(len(pairs)):
            # In plain Python, the product would overflow the 16 bits of `pairs` without `int`.
            first_pixels = load(pixels_by_point, int(pairs[test, 0]) * sample_count + sample)
            second_pixels = load(pixels_by_point, int(pairs[test, 1]) * sample_count + sample)
            passed = first_pixels - second_pixels > np.floor(thresholds[test])
            bin_numbers = bin_numbers + bin_numbers + passed
        store(bins, sample, bin_numbers)
    for output in range(0, width, LANES):  # the lanes are 16 outputs
        for sample in range(sample_count):
            offset = sample * width + output
            store(fitted, offset, load(fitted, offset) + load(by_bin, int(bins[sample]) * width + output))

"""Fit the ferns of one phase to pixels that have been read already.

Dimensions: N samples, P control points, O outputs, S tests per fern, B samples in a batch.
"""

import numpy as np

from cprtrack._util.compiling import helper, kernel
from cprtrack.models.cpr.kernels import BINS
from cprtrack.models.cpr.lanes import WIDTH, load, lookup, store, zeros

THRESHOLD_RANGE = 0.2 * 255
PRIOR_SHARE = 0.01  # a bin's output shrinks towards the overall mean, by this share of N pseudo-samples


@kernel
def best_random_fern(
    pixels: np.ndarray, targets: np.ndarray, features: np.ndarray, thresholds: np.ndarray
) -> tuple[int, np.ndarray]:
    """The paper's regressor: of R ferns and O outputs, the pair that lowers the squared error most.

    Feature f is control point 2f minus point 2f + 1. pixels (P, N); targets (N, O) with O at most 16;
    features and thresholds (R, S). Returns the fern's index and its leaves (O, 32).
    """
    count, outputs = targets.shape
    rows = np.zeros((count, WIDTH + 1), np.float32)
    rows[:, 0] = 1
    rows[:, 1 : outputs + 1] = targets
    mean, prior = rows.sum(axis=0) / count, PRIOR_SHARE * count
    best, best_gain, leaves = 0, -1.0, np.zeros((outputs, BINS), np.float32)
    bins, sums = np.empty(count, np.uint8), np.empty((BINS, WIDTH), np.float32)
    for fern in range(len(features)):
        bins[:] = 0
        for test in range(features.shape[1]):
            a, b = pixels[2 * features[fern, test]], pixels[2 * features[fern, test] + 1]
            threshold = np.int16(np.floor(thresholds[fern, test]))
            for n in range(count):
                bins[n] = 2 * bins[n] + (np.int16(np.int16(a[n]) - np.int16(b[n])) > threshold)
        sums[:] = 0
        for n in range(count):
            at = WIDTH * np.intp(bins[n])
            store(sums, at, load(sums, at) + load(rows, n * (WIDTH + 1)))
        for output in range(outputs):
            gain = 0.0
            for code in range(BINS):
                value = (sums[code, output + 1] + prior * mean[output + 1]) / (sums[code, 0] + prior)
                gain += value * (2 * sums[code, output + 1] - value * sums[code, 0])
            if gain > best_gain:
                best, best_gain = fern, gain
                leaves[:] = 0
                for code in range(BINS):
                    total = sums[code, output + 1] + prior * mean[output + 1]
                    leaves[output, code] = total / (sums[code, 0] + prior)
    return best, leaves


@helper
def _best_test(
    pixels: np.ndarray,
    first: int,
    gradients: np.ndarray,
    bins: np.ndarray,
    totals: np.ndarray,
    draws: np.ndarray,
    prior: float,
) -> tuple[int, int, float]:
    """Of 16 tests per draw, the one that splits the present bins best.

    A draw (a, b, sample) subtracts the 16 control points from b on from the 16 from a on, and takes
    that sample's differences as thresholds. gradients (B, O + 1) has each sample's weight last.
    """
    pool, columns = pixels.shape[1], gradients.shape[1]
    best, best_gain = (0, 0, 0.0), -1.0
    above, scratch = np.empty((len(totals), columns, WIDTH), np.float32), np.empty((2, WIDTH), np.float32)
    for draw in range(len(draws)):
        a, b, sample = draws[draw, 0], draws[draw, 1], draws[draw, 2]
        threshold = load(pixels, sample * pool + a) - load(pixels, sample * pool + b) + 0.5
        above[:] = 0
        for n in range(len(gradients)):
            row = (first + n) * pool
            passed = load(pixels, row + a) - load(pixels, row + b) > threshold
            for column in range(columns):
                at = (bins[n] * columns + column) * WIDTH
                store(above, at, load(above, at) + passed * gradients[n, column])
        gain = zeros()
        for code in range(len(totals)):
            upper, lower = zeros(), zeros()
            for column in range(columns - 1):
                part = load(above, (code * columns + column) * WIDTH)
                rest = totals[code, column] - part
                upper += part * part
                lower += rest * rest
            weight = load(above, (code * columns + columns - 1) * WIDTH)
            gain += upper / (weight + prior) + lower / (totals[code, columns - 1] - weight + prior)
        store(scratch, 0, gain)
        store(scratch, WIDTH, threshold)
        for lane in range(WIDTH):
            if scratch[0, lane] > best_gain:
                best, best_gain = (a + lane, b + lane, np.float64(scratch[1, lane])), scratch[0, lane]
    return best


@kernel
def boost_ferns(
    pixels: np.ndarray,
    by_point: np.ndarray,
    targets: np.ndarray,
    weights: np.ndarray,
    fitted: np.ndarray,
    draws: np.ndarray,
    batch: int,
    rate: float,
    prior: float,
    logistic: bool,
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Gradient boosting of greedily grown ferns, each on the next batch of the shuffled samples.

    pixels (N, P) and its transpose; targets and weights (N, O); draws (ferns, S, tries, 3). `fitted`
    (O, N) is the sum so far, and is updated. N is a multiple of 16. Returns pairs, thresholds, leaves.
    """
    (count, outputs), (ferns, depth) = targets.shape, draws.shape[:2]
    pairs, thresholds = np.empty((ferns, depth, 2), np.uint16), np.empty((ferns, depth), np.float32)
    leaves = np.zeros((ferns, outputs, BINS), np.float32)
    gradients, curvature = np.empty((batch, outputs + 1), np.float32), np.empty((batch, outputs), np.float32)
    bins, totals = np.empty(batch, np.intp), np.empty((BINS, outputs + 1), np.float32)
    mass = np.empty((BINS, outputs), np.float32)
    for fern in range(ferns):
        first = fern * batch % (count - batch + 1)
        for n in range(batch):
            total = np.float32(0)
            for output in range(outputs):
                value, weight = fitted[output, first + n], weights[first + n, output]
                curvature[n, output] = weight
                if logistic:
                    value = np.float32(1) / (np.float32(1) + np.exp(-value))
                    curvature[n, output] *= 4 * value * (1 - value)
                    weight *= np.float32(4)
                gradients[n, output] = weight * (targets[first + n, output] - value)
                total += curvature[n, output]
            gradients[n, outputs] = total / outputs
        bins[:] = 0
        for test in range(depth + 1):
            totals[:] = 0
            for n in range(batch):
                for column in range(outputs + 1):
                    totals[bins[n], column] += gradients[n, column]
            if test == depth:
                break
            a, b, threshold = _best_test(
                pixels, first, gradients, bins, totals[: 2**test], draws[fern, test], prior
            )
            pairs[fern, test, 0], pairs[fern, test, 1], thresholds[fern, test] = a, b, threshold
            for n in range(batch):
                difference = np.float32(by_point[a, first + n]) - np.float32(by_point[b, first + n])
                bins[n] = 2 * bins[n] + (difference > threshold)
        mass[:] = prior
        for n in range(batch):
            for output in range(outputs):
                mass[bins[n], output] += curvature[n, output]
        for code in range(BINS):
            for output in range(outputs):
                leaves[fern, output, code] = rate * totals[code, output] / mass[code, output]
        _add_fern(by_point, pairs, thresholds, leaves, fern, fitted)
    return pairs, thresholds, leaves


@helper
def _add_fern(
    by_point: np.ndarray,
    pairs: np.ndarray,
    thresholds: np.ndarray,
    leaves: np.ndarray,
    fern: int,
    fitted: np.ndarray,
) -> None:
    outputs, count = fitted.shape
    for n in range(0, count, WIDTH):
        code = zeros()
        for test in range(pairs.shape[1]):
            a, b = pairs[fern, test, 0] * count + n, pairs[fern, test, 1] * count + n
            code = code + code + (load(by_point, a) - load(by_point, b) > thresholds[fern, test])
        for output in range(outputs):
            at = output * count + n
            store(fitted, at, load(fitted, at) + lookup(leaves, (fern * outputs + output) * BINS, code))

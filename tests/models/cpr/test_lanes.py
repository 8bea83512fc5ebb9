"""Each test writes a small function of lanes, and runs it both compiled and as plain numpy."""

from functools import cache

import numpy as np
import pytest

from cprtrack._util.compiling import kernel
from cprtrack.models.cpr.lanes import (
    LANES,
    aligned_rows,
    as_floats,
    as_indices,
    at_least,
    at_most,
    gather,
    load,
    load_halves,
    load_row,
    multiply_add,
    nearest,
    store,
    store_row,
    whole_zeros,
    zeros,
)

HUGE = np.finfo(np.float32).max
TINY = np.finfo(np.float32).smallest_subnormal
EDGES = np.float32(
    [0, -0.0, 0.5, -0.5, 1.5, 2.5, -2.5, 0.1, 255, 2**24, HUGE, -HUGE, TINY, np.inf, -np.inf, np.nan]
)
EDGES_IN_EVERY_ORDER = [np.roll(EDGES, shift) for shift in range(LANES)]

compile_once = cache(kernel)


def run_both_ways(function, *arguments, rows=1):
    """What `function(result, *arguments)` writes in `result` (rows, 16), which must be the same both ways."""
    compiled = np.full((rows, LANES), -7, np.float32)
    plain = compiled.copy()
    compile_once(function)(compiled, *arguments)
    with np.errstate(all="ignore"):
        function(plain, *arguments)
    np.testing.assert_array_equal(compiled, plain)
    is_number = ~np.isnan(plain)
    np.testing.assert_array_equal(np.signbit(compiled[is_number]), np.signbit(plain[is_number]))
    return compiled


def apply_operators(result, left_values, right_values):
    left = load(left_values, 0)
    right = load(right_values, 0)
    store_row(result, 0, left + right)
    store_row(result, 1, left - right)
    store_row(result, 2, left * right)
    store_row(result, 3, left / right)
    store_row(result, 4, left > right)


def test_operators_agree_with_numpy_on_every_pair_of_edge_values():
    for others in EDGES_IN_EVERY_ORDER:
        *_, greater = run_both_ways(apply_operators, EDGES, others, rows=5)
        assert greater.tolist() == np.greater(EDGES, others).tolist()


def apply_with_number(result, values, number):
    lanes = load(values, 0)
    store_row(result, 0, lanes + number)
    store_row(result, 1, number - lanes)
    store_row(result, 2, number * lanes)
    store_row(result, 3, lanes / number)
    store_row(result, 4, number > lanes)
    store_row(result, 5, zeros() + number)


@pytest.mark.parametrize("number", [0, -3, 0.1, np.float32(2.5)])
def test_a_plain_number_stands_for_sixteen_copies(number):
    *_, copies = run_both_ways(apply_with_number, EDGES, number, rows=6)
    assert (copies == np.float32(number)).all()


def apply_in_place(result, values):
    lanes = load(values, 0)
    lanes += 3
    lanes *= lanes
    lanes -= 1
    store_row(result, 0, lanes)
    store_row(result, 1, multiply_add(load(values, 0), lanes, 5))


def test_operators_work_in_place_and_fused():
    values = np.arange(LANES, dtype=np.float32)  # whole numbers, so that fusing rounds nothing differently
    in_place, fused = run_both_ways(apply_in_place, values, rows=2)
    np.testing.assert_array_equal(in_place, (values + 3) ** 2 - 1)
    np.testing.assert_array_equal(fused, values * in_place + 5)


def round_all(result, values):
    store_row(result, 0, nearest(load(values, 0)))


def test_halves_round_to_the_even_neighbour():
    (rounded,) = run_both_ways(round_all, EDGES)
    assert rounded[:8].tolist() == [0, 0, 0, 0, 2, 2, -2, 0]


def clamp(result, values, bounds):
    store_row(result, 0, at_least(load(values, 0), load(bounds, 0)))
    store_row(result, 1, at_most(load(values, 0), load(bounds, 0)))
    store_row(result, 2, at_most(at_least(load(values, 0), 0), 9))


def test_clamping_gives_a_safe_index_even_for_nan():
    for bounds in EDGES_IN_EVERY_ORDER:
        *_, clamped = run_both_ways(clamp, EDGES, bounds, rows=3)
        np.testing.assert_array_equal(clamped, np.nan_to_num(EDGES).clip(0, 9))


def copy_lanes(result, source, source_offset, result_offset):
    store(result, result_offset, load(source, source_offset))


@pytest.mark.parametrize(("source_offset", "result_offset"), [(0, 0), (123, 5), (240, 16)])
def test_load_and_store_move_sixteen_elements_and_no_others(source_offset, result_offset):
    source = np.arange(256, dtype=np.float32).reshape(4, 8, 8)
    result = run_both_ways(copy_lanes, source, source_offset, result_offset, rows=2).ravel()
    expected = np.full(2 * LANES, -7)
    expected[result_offset : result_offset + LANES] = source_offset + np.arange(LANES)
    np.testing.assert_array_equal(result, expected)


def copy_row(result, source, row):
    store_row(result, 1, load_row(source, row))


@pytest.mark.parametrize("row", [0, np.uint8(200), np.uint16(4999)])
def test_a_row_number_of_a_small_type_does_not_overflow(row):
    source = np.arange(5000 * LANES, dtype=np.float32).reshape(-1, LANES)
    untouched, copied = run_both_ways(copy_row, source, row, rows=2)
    np.testing.assert_array_equal(copied, source[row])
    assert (untouched == -7).all()


def apply_to_greys(result, greys):
    difference = load(greys, 0) - load(greys, LANES)
    store_row(result, 0, as_floats(whole_zeros() + difference * 3))
    store_row(result, 1, as_floats(difference > -1))
    store_row(result, 2, as_floats(as_indices(as_floats(difference)) + 70_000))


def test_greys_are_whole_numbers_whose_differences_do_not_wrap():
    greys = np.random.default_rng(0).integers(256, size=(2, LANES), dtype=np.uint8)
    greys[:, :3] = [[0, 255, 7], [255, 0, 7]]
    difference = greys[0].astype(int) - greys[1]
    result = run_both_ways(apply_to_greys, greys, rows=3)
    np.testing.assert_array_equal(result, [3 * difference, difference >= 0, difference + 70_000])


def gather_all(result, images, offset, indices):
    store_row(result, 0, as_floats(gather(images, offset, indices, 0)))


def test_gather_reads_any_pixel_from_the_first_to_the_last():
    rng = np.random.default_rng(0)
    images = rng.integers(256, size=(2, 300, 300), dtype=np.uint8)
    images[1, 0, 0] = 0
    images[1, -1, -1] = 255
    indices = rng.integers(images[0].size, size=LANES)
    indices[:3] = [0, 0, images[0].size - 1]
    (found,) = run_both_ways(gather_all, images, images[0].size, np.int32([indices]))
    np.testing.assert_array_equal(found, images[1].ravel()[indices])


def copy_halves(result, source, first_offset, second_offset):
    store_row(result, 0, load_halves(source, first_offset, second_offset))


def test_halves_come_from_two_places():
    (found,) = run_both_ways(copy_halves, np.arange(40, dtype=np.float32), 32, 3)
    assert found.tolist() == [*range(32, 40), *range(3, 11)]


def test_the_plain_forms_refuse_to_reach_past_the_end():
    with pytest.raises(IndexError):
        load(EDGES, 1)
    with pytest.raises(IndexError):
        store_row(np.zeros((2, LANES), np.float32), 2, zeros())


def make_rows(count):
    return aligned_rows(count)


@pytest.mark.parametrize("make", [make_rows, kernel(make_rows)], ids=["plain", "compiled"])
def test_aligned_rows_begin_on_a_cache_line(make):
    arrays = [make(count) for count in range(1, 20)]
    for count, rows in enumerate(arrays, start=1):
        assert rows.ctypes.data % 64 == 0
        np.testing.assert_array_equal(rows, np.zeros((count, LANES), np.float32), strict=True)

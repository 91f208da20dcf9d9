"""The sums of labels over contexts, mostly by counting companions and adding each label once."""

import numpy as np

from gridlens.core.native import compiled
from gridlens.worlds.settings import Walks
from gridlens.worlds.space import Array, Space
from gridlens.worlds.world import World

SHORT_WINDOW = 12
SHORT_LABEL = 256  # up to this dimension, adding labels costs less than counting pairs


def context_sums(world: Space, walks: Array, labels: Array, settings: Walks) -> tuple[Array, Array]:
    """The cells that `walks` visit, and for each the sum of the labels in its contexts."""
    is_short = settings.reach <= SHORT_WINDOW and not settings.order
    if is_short and isinstance(world, World) and not len(world.pads):
        return sums_by_offset(walks, labels, world.xy, world.numbering, settings.reach)
    width = walks.shape[1]
    whole = settings.reach == settings.length and not settings.order
    sizes = np.full(len(walks), width, np.uint32)
    repeats = np.zeros(walks.shape if whole else (0, 0), np.uint16)
    if whole:
        walks = walks.copy()
        merge_repeats(walks, repeats, sizes, np.zeros(len(labels), np.int64))
        if labels.shape[1] <= SHORT_LABEL:
            return sums_by_walk(walks, repeats, sizes, labels)
    cells, bounds, visits = visits_by_cell(walks, sizes, len(labels))

    def summed(first: int, last: int) -> Array:
        sums = np.zeros((len(cells), labels.shape[1]), np.float32)
        add_contexts(sums, cells, bounds, visits, walks, repeats, sizes, labels, first, last)
        return sums

    if not settings.order:
        return cells, summed(-settings.reach, settings.reach)
    offsets = [offset for offset in range(-settings.reach, settings.reach + 1) if offset]
    return cells, np.asarray(sum(np.roll(summed(k, k), k, axis=1) for k in offsets))


@compiled
def visited(walks: Array, total: int) -> tuple[Array, Array]:
    """The cells in order of first visit, and each cell's place among them, or -1."""
    cells, row_of, found = np.empty(total, np.uint32), np.full(total, -1, np.int32), 0
    for cell in walks.reshape(-1):
        if row_of[cell] < 0:
            row_of[cell], cells[found] = found, cell
            found += 1
    return cells[:found], row_of


@compiled
def sums_by_offset(
    walks: Array, labels: Array, xy: Array, numbering: Array, reach: int
) -> tuple[Array, Array]:
    """With no jumps, a companion lies in a small diamond: count by its place there, unsorted.

    The places are numbered by x × reach + y × (reach + 1), which leaves no number unused.
    """
    middle, width = reach * (reach + 1), walks.shape[1]
    # A wall's number is -1, as is an unvisited cell's row. Both find a spare last entry.
    cells, row_of = visited(walks, len(labels) + 1)
    later = np.zeros((len(cells) + 1, 2 * middle + 1), np.uint32)
    flat = later.reshape(-1)
    # A pair's index in `flat` is the sum of a term for each end, modulo 2³².
    firsts, seconds = np.zeros(width, np.uint32), np.zeros(width, np.uint32)
    for walk in walks:
        for step, cell in enumerate(walk):
            code = xy[cell, 0] * reach + xy[cell, 1] * (reach + 1)
            firsts[step], seconds[step] = row_of[cell] * later.shape[1] + middle - code, code
        for lag in range(1, reach + 1):
            ahead = seconds[lag:]
            for step in range(width - lag):
                flat[np.uint32(firsts[step] + ahead[step])] += 1
    sums = np.zeros((len(cells), labels.shape[1]), np.float32)
    counts, met = np.zeros(len(labels) + 1, np.uint32), np.zeros(later.shape[1], np.uint32)
    for row, cell in enumerate(cells):
        x, y, size = xy[cell, 0], xy[cell, 1], np.uint64(0)
        for down in range(max(-reach, -y), min(reach, numbering.shape[0] - y - 2) + 1):
            span = reach - abs(down)
            for across in range(max(-span, -x), min(span, numbering.shape[1] - x - 2) + 1):
                other = numbering[np.uint32(y + down + 1), np.uint32(x + across + 1)]
                offset = across * reach + down * (reach + 1)
                count = later[row, np.uint32(middle + offset)]
                count += later[row_of[other], np.uint32(middle - offset)]
                met[size], counts[other] = other, count
                size += np.uint64(count > 0)
        add_labels(sums[row], met[:size], counts, labels)
    return cells, sums


@compiled
def sums_by_walk(walks: Array, repeats: Array, sizes: Array, labels: Array) -> tuple[Array, Array]:
    """Every visit of a merged walk gets the total of that walk's labels, less its own."""
    cells, row_of = visited(walks, len(labels))
    sums, visits = np.zeros((len(cells), labels.shape[1]), np.int32), np.zeros(len(cells), np.int32)
    total = np.zeros(labels.shape[1], np.int16)
    for walk in range(len(walks)):
        total[:] = 0
        for step in range(sizes[walk]):
            cell, times = walks[walk, step], np.int16(repeats[walk, step])
            for column in range(len(total)):
                total[column] += times * labels[cell, column]
        for step in range(sizes[walk]):
            row, times = np.uint32(row_of[walks[walk, step]]), np.int16(repeats[walk, step])
            visits[row] += times
            for column in range(len(total)):
                sums[row, column] += times * total[column]
    for place, cell in enumerate(cells):
        for column in range(len(total)):
            sums[place, column] -= visits[place] * labels[cell, column]
    return cells, sums


@compiled
def merge_repeats(walks: Array, repeats: Array, sizes: Array, slot_of: Array) -> None:
    """Shorten each walk to its distinct cells, which cuts its pairs to about a third."""
    width = walks.shape[1]
    for walk in range(len(walks)):
        before = last = walk * width  # slots count on across walks, so none needs clearing
        for step in range(width):
            cell = walks[walk, step]
            known = slot_of[cell]
            last += known <= before
            slot = known if known > before else last
            slot_of[cell] = slot
            place = np.uint32(slot - before - 1)
            walks[walk, place] = cell
            repeats[walk, place] += 1
        sizes[walk] = last - before


@compiled
def visits_by_cell(walks: Array, sizes: Array, total: int) -> tuple[Array, Array, Array]:
    """The cells in order of first visit, and the (walk, step) of each one's visits."""
    place = np.zeros(total, np.uint32)
    cells = np.zeros(total, np.uint32)
    bounds = np.zeros(total + 1, np.uint32)
    found = 0
    for walk in range(len(walks)):
        for step in range(sizes[walk]):
            cell = walks[walk, step]
            if place[cell] == 0:
                cells[found] = cell
                found += 1
            place[cell] += 1
    for row in range(found):
        bounds[row + 1] = bounds[row] + place[cells[row]]
        place[cells[row]] = bounds[row]
    visits = np.empty((bounds[found], 2), np.uint32)
    for walk in range(len(walks)):
        for step in range(sizes[walk]):
            cell = walks[walk, step]
            visit = place[cell]
            visits[visit, 0], visits[visit, 1] = walk, step
            place[cell] = visit + 1
    return cells[:found], bounds, visits


@compiled
def add_contexts(
    sums: Array,
    cells: Array,
    bounds: Array,
    visits: Array,
    walks: Array,
    repeats: Array,
    sizes: Array,
    labels: Array,
    first: int,
    last: int,
) -> None:
    """The context is the whole walk where `repeats` is given, else the offsets first to last."""
    counts = np.zeros(len(labels), np.uint32)
    met = np.zeros(len(labels) + 1, np.uint32)
    for row in range(len(cells)):
        size, own = np.uint64(0), 0
        for visit in range(bounds[row], bounds[row + 1]):
            walk, step = visits[visit, 0], visits[visit, 1]
            if len(repeats):
                times = repeats[walk, step]
                own += times
                for other in range(sizes[walk]):
                    cell = walks[walk, other]
                    met[size] = cell  # kept only if new: a branch would be mispredicted
                    size += np.uint64(counts[cell] == 0)
                    counts[cell] += times * repeats[walk, other]
            else:
                own += first <= 0 <= last
                for other in range(max(step + first, 0), min(step + last + 1, walks.shape[1])):
                    cell = walks[walk, np.uint32(other)]
                    met[size] = cell
                    size += np.uint64(counts[cell] == 0)
                    counts[cell] += 1
        counts[cells[row]] -= own  # a visit is no part of its own context
        add_labels(sums[row], met[:size], counts, labels)


@compiled
def add_labels(total: Array, met: Array, counts: Array, labels: Array) -> None:
    """Add each met cell's label times its count, and clear the counts."""
    spare = len(met) % 4
    for cell in met[:spare]:
        count = np.float32(counts[cell])
        for column in range(len(total)):
            total[column] += count * np.float32(labels[cell, column])
    # Four labels at a time, since reading and writing the total is what takes longest.
    for place in range(spare, len(met), 4):
        a, b, c, d = met[place], met[place + 1], met[place + 2], met[place + 3]
        count_a, count_b = np.float32(counts[a]), np.float32(counts[b])
        count_c, count_d = np.float32(counts[c]), np.float32(counts[d])
        for column in range(len(total)):
            total[column] += (
                count_a * np.float32(labels[a, column])
                + count_b * np.float32(labels[b, column])
                + count_c * np.float32(labels[c, column])
                + count_d * np.float32(labels[d, column])
            )
    for cell in met:
        counts[cell] = 0

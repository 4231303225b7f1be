"""Validation splits that keep related frames on one side."""

import numpy as np
from scipy import sparse

from amc_zoo.datasets.disk_array import iterate_blocks
from amc_zoo.dsp.arrays import Array, to_complex

_FINGERPRINT_RESOLUTION = 1e-4  # far above float32 rounding, and far below the distance between different frames


def compute_fingerprints(iq: Array) -> Array:
    """Compute an int64 for each unit-RMS frame that is equal for duplicates, whatever their scale and phase."""
    length = iq.shape[1]
    projections = np.random.default_rng(0).normal(0, length**-0.5, (length, 6)).view(np.complex128)
    magnitudes = np.concatenate([np.abs(to_complex(block) @ projections) for block in iterate_blocks(iq)])
    return np.rint(magnitudes / _FINGERPRINT_RESOLUTION).astype(np.int64) @ 2 ** np.array([0, 20, 40])


def select_held_out_rows(
    iq: Array, labels: Array, recording: Array | None, fraction: float, rng: np.random.Generator
) -> Array:
    """Return a mask of about `fraction` of each class, made of complete groups of related frames."""
    groups = _group_related_frames(compute_fingerprints(iq), recording)
    counts = sparse.csr_array((np.ones(len(labels), np.int64), (groups, labels)))
    totals = counts.sum(0)
    quotas, held_out = np.round(fraction * totals), np.zeros_like(totals)
    is_mixed, is_selected = np.diff(counts.indptr) > 1, np.zeros(counts.shape[0], bool)
    for group in rng.permutation(np.flatnonzero(is_mixed)):
        entries = slice(counts.indptr[group], counts.indptr[group + 1])
        classes, sizes = counts.indices[entries], counts.data[entries]
        after = held_out[classes] + sizes
        if (after < totals[classes]).all() and (after - sizes / 2).sum() <= quotas[classes].sum():
            held_out[classes], is_selected[group] = after, True
    group_sizes = counts.sum(1)
    for label in np.unique(labels):
        candidates = rng.permutation(np.unique(groups[(labels == label) & ~is_mixed[groups]]))
        candidates = candidates[held_out[label] + group_sizes[candidates] / 2 <= quotas[label]]
        after = held_out[label] + group_sizes[candidates].cumsum()
        is_selected[candidates[(after - group_sizes[candidates] / 2 <= quotas[label]) & (after < totals[label])]] = True
    return is_selected[groups]


def _group_related_frames(fingerprints: Array, recording: Array | None) -> Array:
    """Label the connected components of the relations "is a duplicate of" and "is from the same recording as"."""
    rows, neighbours = np.arange(len(fingerprints)), []
    for keys in (fingerprints, rows if recording is None else recording):
        _, first_rows, inverse = np.unique(keys, return_index=True, return_inverse=True)
        neighbours.append(first_rows[inverse])
    edges = np.tile(rows, 2), np.concatenate(neighbours)
    graph = sparse.coo_array((np.ones(len(edges[0]), bool), edges), (len(rows), len(rows)))
    return sparse.csgraph.connected_components(graph, directed=False)[1]

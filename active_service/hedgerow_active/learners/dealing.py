"""Parting rows into equal hands, for folds and for early stopping."""

import numpy as np
from numpy.typing import NDArray


def deal(
    customer_of_row: NDArray[np.integer], labels: NDArray[np.float64], hands: int, random: np.random.Generator
) -> NDArray[np.int64]:
    """Each row's hand. Whole customers are dealt in the order of their labels, so that a rare class is shared out."""
    _, first_rows, position_of_row = np.unique(customer_of_row, return_index=True, return_inverse=True)
    shuffled = random.permutation(len(first_rows))
    by_label = shuffled[np.argsort(labels[first_rows[shuffled]], kind="stable")]
    hands_dealt = np.empty(len(first_rows), np.int64)
    hands_dealt[by_label] = np.arange(len(first_rows)) % hands
    return hands_dealt[position_of_row]

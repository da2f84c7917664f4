"""Losses on the labelled pixels alone: scores are (pixels, classes)."""

from __future__ import annotations

from torch import Tensor
from torch.nn import functional

ENTROPY_SHARE, DICE_SHARE, IOU_SHARE = 0.7, 0.1, 0.2


def cross_entropy(scores: Tensor, labels: Tensor, weights: Tensor, smoothing: float) -> Tensor:
    """`weights` are those of the classes."""
    losses = functional.cross_entropy(scores, labels, reduction="none", label_smoothing=smoothing)
    return (losses * weights[labels]).sum() / weights[labels].sum()


def segmentation_loss(scores: Tensor, labels: Tensor, weights: Tensor, smoothing: float) -> Tensor:
    """Cross-entropy with soft Dice and IoU, each a mean over the classes in the batch."""
    shares, truth = scores.softmax(1), functional.one_hot(labels, scores.shape[1])
    present = truth.any(0)
    shared, total = (shares * truth).sum(0)[present], (shares + truth).sum(0)[present]
    return (
        ENTROPY_SHARE * cross_entropy(scores, labels, weights, smoothing)
        + DICE_SHARE * (1 - 2 * shared / total).mean()
        + IOU_SHARE * (1 - shared / (total - shared)).mean()
    )

"""The learners' settings, as fields that any training operation can mix in."""

from __future__ import annotations

from ..nets.catalogue import AUGMENTATIONS, LARGEST_PATCH
from ..parameters import Choice, Choices, Integer, Number, Parameter


def device_parameter() -> Choice:
    return Choice(
        "Networks: compute on",
        "Automatic takes an NVIDIA card or Apple's GPU where PyTorch finds one.",
        options={"auto": "Automatic", "cpu": "The processor (CPU)"},
        advanced=True,
    )


class LearnerSettings:
    trees = Integer(
        "Forests: number of trees",
        "For random forest and extra trees. More trees map more slowly and a little better.",
        limits=(1, 5000),
        default=100,
        advanced=True,
    )
    tree_depth = Integer(
        "Forests: greatest depth",
        "Empty grows each tree in full.",
        limits=(1, 200),
        advanced=True,
    ).optional()
    leaf_size = Integer(
        "Forests: fewest samples in a leaf",
        "Larger leaves resist wrong labels.",
        limits=(1, 1000),
        default=1,
        advanced=True,
    )
    split_share = Number(
        "Forests: share of features tried per split",
        "Empty tries the square root of their number.",
        limits=(0.001, 1),
        advanced=True,
    ).optional()
    svm_kernel = Choice(
        "SVM: kernel",
        "The shape of the boundary between classes.",
        options={"rbf": "Radial (RBF)", "linear": "Linear"},
        advanced=True,
    )
    svm_c = Number(
        "SVM: penalty C",
        "Higher values follow the training pixels more closely.",
        limits=(1e-4, 1e6),
        default=100,
        advanced=True,
    )
    svm_gamma = Number(
        "SVM: gamma",
        "For standardised features. Empty uses 1 over their number times the kernel width.",
        limits=(1e-6, 100),
        advanced=True,
    ).optional()
    svm_width = Number(
        "SVM: kernel width",
        "Instead of gamma, whatever the number of features. Wider gives smoother boundaries.",
        limits=(0.01, 1000),
        default=1,
        advanced=True,
    )
    neighbours = Integer(
        "KNN: number of neighbours",
        "How many of the most similar training pixels vote.",
        limits=(1, 500),
        default=5,
        advanced=True,
    )
    neighbour_weights = Choice(
        "KNN: votes",
        "Whether nearer neighbours count for more.",
        options={"distance": "Weighted by nearness", "uniform": "Equal"},
        advanced=True,
    )
    shrinkage = Number(
        "LDA: shrinkage",
        "From 0 (none) to 1. Empty estimates it from the data (Ledoit-Wolf).",
        limits=(0, 1),
        advanced=True,
    ).optional()
    rounds = Integer(
        "Boosting: rounds",
        "For XGBoost and CatBoost.",
        limits=(1, 10000),
        default=100,
        advanced=True,
    )
    learning_rate = Number(
        "Boosting: learning rate",
        "Lower rates need more rounds.",
        limits=(0.001, 1),
        default=0.2,
        advanced=True,
    )
    boosting_depth = Integer(
        "Boosting: tree depth",
        "Deeper trees combine more bands and take longer.",
        limits=(1, 16),
        default=6,
        advanced=True,
    )
    boosting_share = Number(
        "Boosting: share of features tried per split",
        "Neighbouring bands say much the same, so a small share loses little.",
        limits=(0.01, 1),
        default=0.2,
        advanced=True,
    )
    l2_penalty = Number(
        "Boosting: L2 penalty",
        "Higher values give a smoother model.",
        limits=(0, 1000),
        default=1,
        advanced=True,
    )


class NetworkSettings:
    network_preset = Choice(
        "Networks: settings",
        "The published settings have the papers' sizes, optimisers and augmentation, and need a "
        "graphics card.",
        options={"laptop": "For a laptop", "published": "As published"},
        advanced=True,
    )
    network_steps = Integer(
        "Networks: training steps",
        "Empty takes the preset's: a few hundred for a laptop. More usually map better.",
        limits=(1, 10_000_000),
        advanced=True,
    ).optional()
    network_rate = Number(
        "Networks: learning rate", "Empty takes the preset's.", limits=(1e-6, 1), advanced=True
    ).optional()
    patch = Integer(
        "Networks: patch size",
        "The square that a pixel is judged by. Smaller patches keep small plants apart. It is "
        "rounded up to what the network allows; U-Net and ViT have no choice.",
        limits=(3, LARGEST_PATCH - 1),
        unit="pixels",
        advanced=True,
    ).optional()
    augmentations = Choices(
        "Networks: augmentation",
        "Random changes to the training data, never to the held-out data.",
        options={"preset": "Those of the preset", "none": "None", **AUGMENTATIONS},
        default=["preset"],
        advanced=True,
    )
    device = device_parameter()


NETWORK_SETTINGS = tuple(k for k, x in vars(NetworkSettings).items() if isinstance(x, Parameter))

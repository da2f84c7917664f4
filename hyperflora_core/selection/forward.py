"""Forward selection, which passes over a band if those already chosen say the same."""

from __future__ import annotations

import numpy as np

from .selector import Plan, Problem, Ranking, Selector

DEPTH = 200  # further features are ranked by what each would add to these
RIDGE = 1e-4  # of a feature's variance, so that rounding is not mistaken for news


class Forward(Selector):
    """Each step adds the feature that lowers Wilks' lambda most: stepwise discriminant analysis
    for classes, and forward regression for a measured value."""

    name = "forward"
    title = "Forward selection"
    score = "Share explained of what was left"

    @classmethod
    def rank(cls, problem: Problem, plan: Plan) -> Ranking:
        features, responses = problem.standardised(), problem.responses()
        depth = min(max(DEPTH, plan.keep or 0), problem.width)
        # The three covariances with the chosen features partialled out, as in a Cholesky sweep.
        variances = (features**2).mean(axis=0) + RIDGE
        shared = features.T @ responses / len(problem)
        unexplained = responses.T @ responses / len(problem) + 1e-9 * np.eye(responses.shape[1])
        factors = np.zeros((depth, problem.width))
        scores, chosen = np.zeros(problem.width), np.zeros(depth, int)
        waiting = np.ones(problem.width, bool)
        for step in range(depth):
            gains = (shared @ np.linalg.inv(unexplained) * shared).sum(axis=1)
            scores[waiting] = gains[waiting] / variances[waiting]
            best = chosen[step] = np.where(waiting, scores, -np.inf).argmax()
            waiting[best] = False
            covariances = features[:, best] @ features / len(problem)
            spread = np.sqrt(variances[best])
            factors[step] = (covariances - factors[:step, best] @ factors[:step]) / spread
            explained = shared[best] / spread
            variances = (variances - factors[step] ** 2).clip(min=RIDGE)
            shared -= np.outer(factors[step], explained)
            unexplained -= np.outer(explained, explained)
        rest = np.flatnonzero(waiting)
        return Ranking.of(np.r_[chosen, rest[np.argsort(-scores[rest])]], scores, plan)

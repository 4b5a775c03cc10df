"""The default recipe: an additive model, fitted straight into the look-up tables that are served."""

from mlops.ml.additive.estimator import AdditiveClassifier

__all__ = ["AdditiveClassifier"]

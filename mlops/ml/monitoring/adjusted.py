"""Any model with its risks recalibrated or its cut-offs moved."""

from dataclasses import dataclass

from mlops.ml.monitoring.retraining import Line
from predictions.scoring.additive import AdditiveModel
from predictions.scoring.model import Card, Columns, Cutoffs, Model, Scores


@dataclass
class AdjustedModel(Model):
    """For a model that is not additive, and so cannot take the change into its own tables."""

    base: Model
    line: Line
    cutoffs: Cutoffs
    card: Card

    def __post_init__(self) -> None:
        self.inputs = self.base.inputs

    def score_columns(self, columns: Columns) -> Scores:
        scores, line = self.base.score_columns(columns), self.line
        contributions = {name: line.slope * values for name, values in scores.contributions.items()}
        return Scores(line(scores.risk), line.intercept + line.slope * scores.baseline, contributions)


def adjusted(model: Model, line: Line, cutoffs: Cutoffs, card: Card) -> Model:
    if isinstance(model, AdditiveModel):
        return model.recalibrated(line.intercept, line.slope).with_cutoffs(cutoffs).with_card(card)
    return AdjustedModel(model, line, cutoffs, card)

from typing import Any

from django import forms
from django.core.exceptions import ValidationError
from django.utils.translation import gettext
from django.utils.translation import gettext_lazy as _

from mlops.lab.forms import offer
from mlops.lab.models import DataSet
from mlops.lab.services import runs
from mlops.ml.limits import LIMITS
from mlops.ml.recipes.recipe import STEPS, Recipe
from mlops.ml.recipes.studies import DEFAULT, RECIPES


class RunForm(forms.Form):
    """What every run needs besides its recipe."""

    use = forms.MultipleChoiceField(label=_("Columns to use"), widget=forms.CheckboxSelectMultiple)
    put_back = forms.MultipleChoiceField(
        label=_("Columns to put back"), widget=forms.CheckboxSelectMultiple, required=False
    )
    plain_too = forms.BooleanField(label=_("Also run without preprocessing, to compare"), required=False)
    seed = forms.IntegerField(
        label=_("Seed"),
        min_value=0,
        max_value=2**31 - 1,
        initial=0,
        help_text=_("Runs with the same seed and columns are tested on the same folds."),
    )

    def __init__(self, data: Any, data_set: DataSet) -> None:
        super().__init__(data)
        self.data_set = data_set
        in_file = {column["name"] for column in data_set.report["columns"]}
        self.sound = self.initial["use"] = [each.name for each in runs.predictors(data_set) if each.name in in_file]
        why = {each["column"]: each["message"] for each in data_set.report["findings"] if each["action"] == "left_out"}
        offer(self.fields["use"], [(name, name) for name in self.sound])
        offer(self.fields["put_back"], [(name, why[name]) for name in data_set.report["can_put_back"]])

    def chosen_recipes(self) -> list[Recipe]:
        raise NotImplementedError

    def clean(self) -> None:
        if self.errors:
            return
        self.exclude = [name for name in self.sound if name not in self.cleaned_data["use"]]
        self.recipes = self.chosen_recipes()
        if self.cleaned_data["plain_too"]:
            self.recipes += [recipe.without_preprocessing() for recipe in self.recipes if recipe.has_preprocessing]
        for recipe in self.recipes:
            try:
                runs.require_affordable(self.data_set, recipe, self.exclude)
            except ValidationError as refusal:
                self.add_error(None, f"{recipe.name}: {refusal.message}")


class RecipesForm(RunForm):
    recipe = forms.MultipleChoiceField(
        label=_("Recipes"),
        choices=[(name, name) for name in RECIPES],
        initial=[DEFAULT.name],
        error_messages={"required": _("Choose at least one recipe.")},
    )

    def chosen_recipes(self) -> list[Recipe]:
        return [RECIPES[name] for name in self.cleaned_data["recipe"]]


class ComposeForm(RunForm):
    STEP_LABELS = {
        "outliers": _("Outliers"),
        "imputer": _("Blanks"),
        "encoder": _("Categories"),
        "scaler": _("Scaling"),
        "selection": _("Selection"),
        "sampler": _("Resampling"),
        "estimator": _("Estimator"),
        "search": _("Tuning"),
        "threshold": _("Threshold"),
    }
    name = forms.SlugField(
        label=_("Name"), max_length=30, initial="my-recipe", help_text=_("Letters, digits and hyphens.")
    )
    keep = forms.IntegerField(label=_("Columns that selection keeps"), min_value=1, max_value=LIMITS.columns, initial=6)

    def __init__(self, data: Any, data_set: DataSet) -> None:
        super().__init__(data, data_set)
        for step, label in self.STEP_LABELS.items():
            choices = [(key, gettext(text)) for key, text in STEPS[step].items() if key != DEFAULT.estimator]
            self.fields[step] = forms.ChoiceField(label=label, choices=choices)

    @property
    def steps(self) -> list[forms.BoundField]:
        names = list(self.STEP_LABELS)
        names.insert(names.index("selection") + 1, "keep")
        return [self[name] for name in (*names, "name")]

    def clean_name(self) -> str:
        name: str = self.cleaned_data["name"]
        if name.removesuffix("-plain") in RECIPES:
            raise ValidationError(gettext("A published recipe has this name. Choose another."))
        return name

    def chosen_recipes(self) -> list[Recipe]:
        return [Recipe(**{name: self.cleaned_data[name] for name in ("name", "keep", *self.STEP_LABELS)})]


class ValidateForm(forms.Form):
    data_set = forms.ModelChoiceField(
        DataSet.objects.filter(finished_at__isnull=False).defer("report_json"),
        label=_("Data set"),
        to_field_name="uuid",
        empty_label=_("Choose a data set"),
        help_text=_("Its outcome should mean the same as the model's. To add one, upload it in the lab first."),
    )

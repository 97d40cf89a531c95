"""The Workbench's questions, each declared once so that one page can show any of them."""

from collections.abc import Mapping

from pydantic import ValidationError

from ..problems import Refusal, suggestion
from ..settings import problems_of
from .fields import FormField, Kind
from .question import Answer, Question
from .questions import finite_population, means, one_proportion, planning, priors, tables

__all__ = ["QUESTIONS", "Answer", "FormField", "Kind", "Question", "answer"]

_IN_ORDER: list[type[Question]] = [
    one_proportion.Proportion,
    one_proportion.BinomialTest,
    one_proportion.RegionBayesFactor,
    one_proportion.ProportionBayesFactor,
    priors.ComparePriors,
    priors.Mixture,
    priors.FitPrior,
    priors.Coverage,
    planning.BinomialDesign,
    planning.InterimPower,
    planning.ProportionForecast,
    planning.PilotSampleSize,
    planning.Prediction,
    tables.TwoProportions,
    tables.FisherTest,
    tables.Diagnosis,
    tables.Implication,
    tables.Partitions,
    means.OneMean,
    means.TwoMeans,
    means.Contrast,
    means.MeanBayesFactor,
    means.Replication,
    means.MeanSampleSize,
    finite_population.PopulationTest,
    finite_population.PopulationPosterior,
]

QUESTIONS: Mapping[str, type[Question]] = {each.slug: each for each in _IN_ORDER}
"""By slug, in the order of a menu: the questions of one group are together."""


def answer(slug: str, form: Mapping[str, str]) -> Answer:
    """Answer from the text of a form. A field that is absent keeps its example.

    A `Refusal` has the name of the field at fault as each problem's place.
    """
    if slug not in QUESTIONS:
        raise Refusal(f"There is no such question. {suggestion(slug[:100], QUESTIONS)}")
    try:
        question = QUESTIONS[slug].model_validate({name: form[name] for name in form})
    except ValidationError as error:
        raise Refusal(*problems_of(error)) from None
    return question.answer()

"""The methods of Lecoutre's tutorial and Noël's slides, a function each: see docs/texts.md.

Impossible input raises `Refusal`, whose problem names the argument at fault.
"""

from ..inference import Interval
from ..inference.masses import Masses
from ..inference.normal import NormalPrior
from .comparisons import FisherTest, JointStatement, TwoProportions, fisher_test, two_proportions
from .contrasts import Contrast, contrast, polynomial_contrast
from .diagnostic import Diagnosis, diagnosis
from .finite_population import (
    PopulationPosterior,
    PopulationTest,
    population_posterior,
    population_test,
)
from .groupings import PartitionModel, Partitions, partitions
from .mean_planning import MeanSampleSize, Replication, mean_sample_size, replication
from .means import Mean, MeanBayesFactor, TTest, mean_bayes_factor, one_mean, two_means
from .one_proportion import (
    ExactTest,
    PointNullBayesFactor,
    Proportion,
    RegionBayesFactor,
    binomial_test,
    proportion,
    proportion_bayes_factor,
    region_bayes_factor,
)
from .priors import NON_INFORMATIVE, Mixture, compare_priors, fit_prior, mixture
from .proportion_planning import (
    BinomialDesign,
    InterimPower,
    PilotSampleSize,
    ProportionForecast,
    binomial_design,
    interim_power,
    pilot_sample_size,
    proportion_forecast,
)
from .results import BayesFactor, Posterior, PValues, Reading, Region, SampleSizes
from .samples import Sample
from .sampling import Coverage, Prediction, PriorCoverage, coverage, prediction
from .two_by_two import Implication, implication

__all__ = [
    "NON_INFORMATIVE",
    "BayesFactor",
    "BinomialDesign",
    "Contrast",
    "Coverage",
    "Diagnosis",
    "ExactTest",
    "FisherTest",
    "Implication",
    "InterimPower",
    "Interval",
    "JointStatement",
    "Masses",
    "Mean",
    "MeanBayesFactor",
    "MeanSampleSize",
    "Mixture",
    "NormalPrior",
    "PValues",
    "PartitionModel",
    "Partitions",
    "PilotSampleSize",
    "PointNullBayesFactor",
    "PopulationPosterior",
    "PopulationTest",
    "Posterior",
    "Prediction",
    "PriorCoverage",
    "Proportion",
    "ProportionForecast",
    "Reading",
    "Region",
    "RegionBayesFactor",
    "Replication",
    "Sample",
    "SampleSizes",
    "TTest",
    "TwoProportions",
    "binomial_design",
    "binomial_test",
    "compare_priors",
    "contrast",
    "coverage",
    "diagnosis",
    "fisher_test",
    "fit_prior",
    "implication",
    "interim_power",
    "mean_bayes_factor",
    "mean_sample_size",
    "mixture",
    "one_mean",
    "partitions",
    "pilot_sample_size",
    "polynomial_contrast",
    "population_posterior",
    "population_test",
    "prediction",
    "proportion",
    "proportion_bayes_factor",
    "proportion_forecast",
    "region_bayes_factor",
    "replication",
    "two_means",
    "two_proportions",
]

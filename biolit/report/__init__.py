"""The sections of ``biolit report``. Chapter 12 calls them in order.

``Inputs`` reads the data, and a ``Study`` adds the options that sections share. Each section's
function takes the study and returns a ``Section``, which is empty if the data cannot answer its
question. ``write_results`` saves them as ``results.json``.
"""

from biolit.report.accuracy import distributions as distributions
from biolit.report.accuracy import rates as rates
from biolit.report.accuracy import trade_off as trade_off
from biolit.report.accuracy import verdicts as verdicts
from biolit.report.applications import attacks as attacks
from biolit.report.applications import costs as costs
from biolit.report.applications import detector as detector
from biolit.report.applications import evaluation as evaluation
from biolit.report.applications import folds as folds
from biolit.report.applications import searches as searches
from biolit.report.inputs import Inputs as Inputs
from biolit.report.people import conditions as conditions
from biolit.report.people import groups as groups
from biolit.report.people import quality as quality
from biolit.report.people import subjects as subjects
from biolit.report.record import provenance as provenance
from biolit.report.record import write_results as write_results
from biolit.report.section import Section as Section
from biolit.report.study import Study as Study
from biolit.report.summary import summary as summary
from biolit.report.systems import fusion as fusion
from biolit.report.systems import ranking as ranking

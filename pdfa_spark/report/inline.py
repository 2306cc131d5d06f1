"""A model in a notebook: its report, in a frame of its own."""

from html import escape

from pdfa_spark.model.record import Model
from pdfa_spark.report.page import page
from pdfa_spark.report.training_log import TrainingLog
from pdfa_spark.report.views import Views
from pdfa_spark.training.calibrating import judge_for

MAX_ARCS, MAX_STEPS = 100_000, 20_000  # the page is saved with the notebook


def model_html(model: Model) -> str:
    text = page(model, Views.of(TrainingLog.of(model), MAX_STEPS), judge_for(model), max_arcs=MAX_ARCS)
    return (
        '<iframe title="Process model" sandbox="allow-scripts" style="width: 100%; height: 640px; border: 0" '
        f'srcdoc="{escape(text)}"></iframe>'
    )

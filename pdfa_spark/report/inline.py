"""A model in a notebook: its report, in a frame of its own."""

from html import escape

from pdfa_spark.model.record import Model
from pdfa_spark.report.page import page
from pdfa_spark.report.training_log import TrainingLog
from pdfa_spark.report.tuning import TUNING
from pdfa_spark.report.views import Views
from pdfa_spark.training.calibrating import judge_for


def model_html(model: Model) -> str:
    text = page(
        model,
        Views.of(TrainingLog.of(model), TUNING.inline_steps),
        judge_for(model),
        max_arcs=TUNING.inline_arcs,
    )
    return (
        '<iframe title="Process model" sandbox="allow-scripts" style="width: 100%; height: 640px; border: 0" '
        f'srcdoc="{escape(text)}"></iframe>'
    )

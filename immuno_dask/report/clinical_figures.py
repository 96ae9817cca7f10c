"""The figures of a clinical report."""

from collections.abc import Mapping
from itertools import cycle

import numpy as np
from bokeh.plotting import figure

from immuno_dask.report.page import BLUE, GREY, ORANGE, SERIES, chart, with_legend
from immuno_dask.validation import metrics
from immuno_dask.validation.results import GRADED, RULE, HeldOut

ROC_POINTS = 100


def roc(held: HeldOut) -> figure:
    plot = _roc_chart()
    false_rate, true_rate = held.family_curve()
    plot.line(false_rate, true_rate, color=BLUE, line_width=2, legend_label="Rule family")
    plot.scatter(false_rate, true_rate, color=BLUE, size=5, legend_label="Rule family")
    for name in held.comparators.index[:1]:
        risks = held.forecast.risks[name]
        fired = risks[:, None] > np.quantile(risks, np.linspace(0, 1, ROC_POINTS))
        curve = metrics.roc_points(held.cohort.events, fired, np.ones((1, len(risks))))[:, 0]
        plot.line(*curve, color=ORANGE, line_width=2, legend_label=name)
    rule = held.metrics.loc[RULE]
    point = [1 - rule.specificity], [rule.sensitivity]
    plot.scatter(*point, marker="star", size=17, color="black", legend_label=RULE)
    return with_legend(plot, "bottom_right")


def roc_by_feature_set(tests: Mapping[str, HeldOut]) -> figure:
    plot = _roc_chart()
    for (name, held), colour in zip(tests.items(), cycle(SERIES)):
        plot.line(*held.family_curve(), color=colour, line_width=2, legend_label=name)
    return with_legend(plot, "bottom_right")


def calibration(held: HeldOut) -> figure:
    plot = chart("Predicted risk", "Observed risk")
    top = 0.0
    for name, colour in _contenders(held):
        groups = held.calibration(name)
        points = groups["predicted"].tolist(), groups["observed"].tolist()
        plot.line(*points, color=colour, line_width=2, legend_label=name)
        plot.scatter(*points, color=colour, size=6, legend_label=name)
        top = max(top, groups.max(axis=None))
    plot.line([0, top], [0, top], color=GREY, line_dash="dotted")
    return with_legend(plot, "top_left")


def decision_curve(held: HeldOut) -> figure:
    events, risks = held.cohort.events, held.forecast.risks
    prevalence = events.mean()
    thresholds = np.linspace(0.01, min(0.95, 0.1 + 3 * prevalence), 60)
    plot = chart(
        "Risk that warrants acting", "Net benefit", y_range=(-0.15 * prevalence, 1.05 * prevalence)
    )
    plot.line(thresholds[[0, -1]], [0, 0], color=GREY, legend_label="Treat no one")
    curves = [("Treat everyone", GREY, np.ones(len(events))), (RULE, "black", risks[RULE])]
    for name, colour, risk in curves + [(n, colour, risks[n]) for n, colour in _contenders(held)]:
        benefit = [metrics.net_benefit(events, risk >= each, each) for each in thresholds]
        dash = "dashed" if colour == GREY else "solid"
        plot.line(
            thresholds, benefit, color=colour, line_width=2, line_dash=dash, legend_label=name
        )
    return with_legend(plot, "top_right")


def accuracy_by_length(held: HeldOut) -> figure:
    plot, accuracy = chart("Conditions allowed", "Balanced accuracy"), held.by_length()
    lengths = accuracy.index.tolist()
    plot.line(
        lengths, accuracy.tolist(), color=BLUE, line_width=2, legend_label="Best rule that fits"
    )
    plot.scatter(lengths, accuracy.tolist(), color=BLUE, size=7)
    for name, best in held.comparators.balanced_accuracy.nlargest(1).items():
        ends = [lengths[0], lengths[-1]]
        plot.line(ends, [best, best], color=ORANGE, line_dash="dashed", legend_label=name)
    plot.xaxis.ticker = lengths
    return with_legend(plot, "bottom_right")


def _contenders(held: HeldOut) -> list[tuple[str, str]]:
    return [(GRADED, BLUE), *((name, ORANGE) for name in held.comparators.index[:1])]


def _roc_chart() -> figure:
    plot = chart("1 − specificity", "Sensitivity", x_range=(-0.01, 1), y_range=(0, 1.01))
    plot.line([0, 1], [0, 1], color=GREY, line_dash="dotted")
    return plot

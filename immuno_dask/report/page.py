"""One self-contained HTML page from a template and Bokeh figures."""

from collections.abc import Mapping
from typing import Any

from bokeh.embed import components
from bokeh.plotting import figure
from bokeh.resources import Resources
from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

BLUE, ORANGE, GREY = "#0072B2", "#D55E00", "#6B7783"
SERIES = (BLUE, ORANGE, "#1C2530", "#CC79A7", "#56B4E9", "#8A8F00", "#6A51A3", "#9AA3AB")

templates = Environment(
    loader=PackageLoader("immuno_dask.report"),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)


def chart(x_label: str, y_label: str, **options: Any) -> figure:
    """An empty figure in the reports' style."""
    plot = figure(
        x_axis_label=x_label,
        y_axis_label=y_label,
        **{"height": 340, "sizing_mode": "stretch_width", "tools": "box_zoom,reset,save"} | options,
    )
    plot.toolbar.logo = None
    plot.toolbar.autohide = True
    plot.axis.axis_label_text_font_style = "normal"
    plot.grid.grid_line_color = "#eceff1"
    plot.outline_line_color = None
    return plot


def with_legend(plot: figure, corner: str) -> figure:
    plot.legend.update(location=corner, label_text_font_size="12px", spacing=0)
    plot.legend.update(border_line_color=None, background_fill_alpha=0.7)
    return plot


def render(template: str, figures: Mapping[str, Any], **context: Any) -> str:
    """Fill `template`, which extends base.html and places each figure as `figures[name]`."""
    script, divs = components(dict(figures))
    return templates.get_template(template).render(
        bokeh=Markup(Resources(mode="inline", components=["bokeh"], log_level="warn").render_js()),
        script=Markup(script),
        figures={name: Markup(div) for name, div in divs.items()},
        **context,
    )

"""The study page, /study, that Dask's dashboard gains."""

from typing import Any

from immuno_dask.runtime.progress import announce
from immuno_dask.runtime.tasks import current_client

TOPIC = "immuno-dask"
PAGE = """<!doctype html>
<html lang="en"><head><meta charset="utf-8"><meta http-equiv="refresh" content="2">
<link rel="icon" href="data:,"><title>Study · immuno-dask</title>
<style>
  body { font: 16px/1.6 system-ui, sans-serif; max-width: 40rem; margin: 3rem auto; color: #1c2530 }
  progress, table { width: 100% } th { text-align: left; font-weight: 400 } td { text-align: right }
</style></head><body>
{% if study %}
<h1>Simulating {{ study.model }}</h1>
<progress value="{{ study.done }}" max="{{ study.blocks }}"></progress>
<table>
<tr><th>Blocks done<td>{{ study.done }} of {{ study.blocks }}
<tr><th>Rate<td>{{ "{:,.0f}".format(study.rate) }} trajectories a second
<tr><th>Time left<td>{{ "%d min %d s" % (study.seconds_left // 60, study.seconds_left % 60) }}
</table>
<h2>Outcomes so far</h2>
<table>{% set total = study.counts.values() | sum %}
{% for name, count in study.counts.items() %}
<tr><th>{{ name }}<td>{{ "{:,}".format(count) }}<td>{{ "{:.1%}".format(count / total) }}
{% endfor %}</table>
{% else %}<h1>Waiting for the first block</h1>{% endif %}
<p><a href="status">Dask's dashboard</a></p></body></html>"""


def publish(
    model: str, done: int, blocks: int, rate: float, seconds_left: float, counts: dict[str, int]
) -> None:
    if client := current_client():
        progress = {"done": done, "blocks": blocks, "rate": rate, "seconds_left": seconds_left}
        client.log_event(TOPIC, {"model": model, "counts": counts} | progress)


def open_page() -> None:
    if client := current_client():
        client.run_on_scheduler(_add_page)
        announce(f"Study page: {client.dashboard_link.removesuffix('status')}study")


def _add_page(dask_scheduler: Any) -> None:
    from jinja2 import Template
    from tornado.web import RequestHandler

    class StudyPage(RequestHandler):
        def get(self) -> None:
            events = dask_scheduler.get_events(TOPIC)
            self.write(Template(PAGE, autoescape=True).render(study=events and events[-1][1]))

    if TOPIC not in dask_scheduler.extensions:
        dask_scheduler.extensions[TOPIC] = StudyPage
        dask_scheduler.http_application.add_handlers(".*", [("/study", StudyPage)])

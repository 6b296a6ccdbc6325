from typing import get_args, get_type_hints

from collector.derive.metrics import Metrics, Unknown
from collector.derive.network import delay, downloads, page_load
from collector.derive.screen import playback
from storage.session import Session


def test_every_metric_is_a_field_of_the_session_with_the_same_type():
    fields = get_type_hints(Session)
    for name, hint in get_type_hints(Metrics).items():
        assert set(get_args(hint) or [hint]) - {Unknown} == set(get_args(fields[name])) - {type(None)}, name


def test_every_group_names_only_metrics():
    for module in (delay, downloads, page_load, playback):
        assert set(module.METRICS) <= set(get_type_hints(Metrics))

"""Reads and names a link's three parameters, for code that chooses among them at run time.

The parameters of a network link are its throughput, its round-trip time and its loss.
"""

from modeling.translation.results import LinkParameters

# What follows each parameter's number.
UNITS = {"throughput_kbps": " kbit/s", "rtt_ms": " ms", "loss_pct": "% loss"}


def parameter_value(link: LinkParameters, name: str) -> float:
    values = {
        "throughput_kbps": link["throughput_kbps"],
        "rtt_ms": link["rtt_ms"],
        "loss_pct": link["loss_pct"],
    }
    return values[name]


def parameter_text(name: str, value: float) -> str:
    """Returns a parameter's value with its unit, such as "3,000 kbit/s"."""
    return f"{value:,.6g}{UNITS[name]}"

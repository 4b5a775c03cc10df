"""How every benchmark prints a figure, so that one run reads as one table."""

import statistics


def figure(work, measured, target="", met=None):
    """One row of a Markdown table. A figure with a target says whether it was reached."""
    verdict = "" if met is None else "reached" if met else "MISSED"
    print(f"| {work} | {measured} | {target} | {verdict} |", flush=True)


def p95(values):
    return statistics.quantiles(values, n=20, method="inclusive")[-1]

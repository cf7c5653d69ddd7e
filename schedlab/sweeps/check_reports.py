"""A check's findings for CI systems and for people."""

from xml.etree.ElementTree import Element, SubElement, indent, tostring

import pandas as pd

from schedlab.sweeps.check import Finding
from workloads.export import one_line, to_markdown


def verdict(findings: list[Finding]) -> str:
    failed = sum(not finding.passed for finding in findings)
    return f"{failed:,} of {len(findings):,} checks failed" if failed else f"All {len(findings):,} checks passed"


def junit(findings: list[Finding], study: str) -> bytes:
    counts = {"tests": str(len(findings)), "failures": str(sum(not finding.passed for finding in findings))}
    root = Element("testsuites", counts)
    suite = SubElement(root, "testsuite", counts, name=one_line(f"schedlab check {study}"), errors="0")
    for finding in findings:
        case = SubElement(suite, "testcase", classname=one_line(finding.subject), name=one_line(finding.name))
        text = one_line(f"{finding.name} {finding.text}")
        (SubElement(case, "system-out") if finding.passed else SubElement(case, "failure", message=text)).text = text
    indent(root)
    xml: bytes = tostring(root, "utf-8", xml_declaration=True)
    return xml + b"\n"


def markdown(findings: list[Finding]) -> str:
    """What failed, and then what has got better than the baseline says."""
    rows = [("failed", *each[:2], each.text) for each in findings if not each.passed]
    rows += [("better", *each[:2], each.text) for each in findings if each.is_better]
    table = to_markdown(pd.DataFrame(rows, columns=["Result", "Where", "Figure", "What"])) if rows else ""
    return f"### schedlab check: {verdict(findings).lower()}\n\n{table}"

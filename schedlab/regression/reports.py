"""Writes a check's findings for CI systems and for people."""

import os
import re
from pathlib import Path
from xml.etree.ElementTree import Element, SubElement, indent, tostring

import pandas as pd

from schedlab.atomic_files import append, check_own_file, file_errors, is_stream, write_whole
from schedlab.regression.gate import Finding
from workloads.tabular.export import one_line, to_markdown

_OUR_JUNIT = re.compile(rb'<\?xml [^>]*>\s*<testsuites [^>]*>\s*<testsuite [^>]* name="schedlab check ')
_OUR_SUMMARY = re.compile(
    rb"^### schedlab check: (all [\d,]+ checks passed|[\d,]+ of [\d,]+ checks failed)\s*?\n"
    rb"(\| (Result|---|failed|better) \| .* \|\r?\n)*\Z",
    re.MULTILINE,
)
"""It matches only at the end of a file."""
_REMEDY = "choose another file"


def verdict(findings: list[Finding]) -> str:
    """Return a line that counts the checks that failed, or says that all passed."""
    failed = sum(not finding.passed for finding in findings)
    return f"{failed:,} of {len(findings):,} checks failed" if failed else f"All {len(findings):,} checks passed"


def notable_lines(findings: list[Finding]) -> list[str]:
    """Return a line for each finding that failed, and then for each figure that has got better."""
    notable = [("FAILED", each) for each in findings if not each.passed]
    notable += [("better", each) for each in findings if each.is_better]
    return [f"{word}  {each.subject}: {f'{each.name} {each.text}'.strip()}" for word, each in notable]


def junit(findings: list[Finding], study: str) -> bytes:
    """Return the findings as JUnit XML, with one test case for each."""
    counts = {"tests": str(len(findings)), "failures": str(sum(not finding.passed for finding in findings))}
    root = Element("testsuites", counts)
    suite = SubElement(root, "testsuite", counts, name=one_line(f"schedlab check {study}"), errors="0")
    for finding in findings:
        case = SubElement(suite, "testcase", classname=one_line(finding.subject), name=one_line(finding.name))
        text = one_line(f"{finding.name} {finding.text}")
        detail = SubElement(case, "system-out") if finding.passed else SubElement(case, "failure", message=text)
        detail.text = text
    indent(root)
    xml: bytes = tostring(root, "utf-8", xml_declaration=True)
    return xml + b"\n"


def markdown(findings: list[Finding]) -> str:
    """Return a summary in Markdown of what failed, and then of what has got better than the baseline says."""
    rows = [("failed", *each[:2], each.text) for each in findings if not each.passed]
    rows += [("better", *each[:2], each.text) for each in findings if each.is_better]
    table = to_markdown(pd.DataFrame(rows, columns=["Result", "Where", "Figure", "What"])) if rows else ""
    return f"### schedlab check: {verdict(findings).lower()}\n\n{table}"


def check_files(junit_file: Path | None, markdown_file: Path | None) -> None:
    """Refuse a file in which a report would replace or spoil what the user has there."""
    if junit_file:
        check_own_file(junit_file, _is_our_junit, _REMEDY)
    if markdown_file:
        check_own_file(markdown_file, _takes_a_summary, f"{_REMEDY}, or one that ends in .md to add to it")


def write(findings: list[Finding], study: str, junit_file: Path | None, markdown_file: Path | None) -> None:
    """Write the reports that were asked for."""
    check_files(junit_file, markdown_file)
    if junit_file:
        write_whole(junit_file, junit(findings, study), _REMEDY)
    if markdown_file:
        _add_summary(markdown_file, markdown(findings).encode())


def _add_summary(file: Path, summary: bytes) -> None:
    """Add the summary to a file, in the place of an earlier one at its end. A step's summary keeps that too."""
    if not file.exists() or is_stream(file):
        write_whole(file, summary, _REMEDY)
        return
    with file_errors(file, "read", _REMEDY):
        text = file.read_bytes()
    kept = text if _is_step_summary(file) else _OUR_SUMMARY.sub(b"", text)
    if not kept or kept.endswith(b"\n\n"):
        gap = b""
    elif kept.endswith(b"\n"):
        gap = b"\n"
    else:
        gap = b"\n\n"
    append(file, gap + summary, after=None if kept == text else len(kept))


def _is_our_junit(file: Path) -> bool:
    text = file.read_bytes()
    return _OUR_JUNIT.match(text) is not None and text.count(b"<testsuite ") == 1


def _takes_a_summary(file: Path) -> bool:
    is_page = file.suffix.lower() in (".md", ".markdown") or _is_step_summary(file)
    return is_page or _OUR_SUMMARY.match(file.read_bytes()) is not None


def _is_step_summary(file: Path) -> bool:
    """Tell whether it is the file that GitHub Actions gives to all commands of a step."""
    name = os.environ.get("GITHUB_STEP_SUMMARY")
    return name is not None and os.path.realpath(name) == os.path.realpath(file)

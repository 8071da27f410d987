"""Verdicts as JUnit XML, with one test case for each promise."""

from collections.abc import Mapping, Sequence
from xml.etree.ElementTree import Element, SubElement, indent, tostring

from ratetraps.report import text
from ratetraps.report.abbreviate import short_detail
from ratetraps.report.redact import Redactor
from ratetraps.report.timeline import printable
from ratetraps.search.verdict import Verdict


def document(
    subject: str, verdicts: Sequence[Verdict], redactor: Redactor, left_out: Mapping[str, str]
) -> bytes:
    """A broken promise is a failure and an unknown one an error. Either is skipped if it is waived
    or in the baseline, and so is a promise that is left out."""
    suites, name = Element("testsuites"), printable(redactor.output(subject))
    suite = SubElement(suites, "testsuite", name=f"ratetraps audit {name}")
    for verdict in map(redactor.verdict, verdicts):
        case = SubElement(suite, "testcase", classname=name, name=verdict.name)
        if verdict.verdict != "kept":
            tag = "failure" if verdict.verdict == "broken" else "error"
            message = printable(short_detail(verdict.detail))
            problem = SubElement(case, "skipped" if verdict.is_excused else tag, message=message)
            problem.text = text.failure(verdict)
        elif verdict.waived:
            SubElement(case, "system-out").text = text.needless_waiver(verdict)
    for promise, reason in left_out.items():
        case = SubElement(suite, "testcase", classname=name, name=promise)
        SubElement(case, "skipped", message=printable(f"left out: {redactor.output(reason)}"))
    totals = {"tests": ".", "failures": "failure", "errors": "error", "skipped": "skipped"}
    for total, tag in totals.items():
        suite.set(total, str(len(suite.findall(f"testcase/{tag}"))))
    indent(suites)
    return bytes(tostring(suites, "utf-8", xml_declaration=True))

"""The manual keeps up with the code."""

import re
from dataclasses import fields
from pathlib import Path
from typing import get_args

import pytest

from docs import generate
from photoveil import report
from photoveil.report.remedies import RemedyCode
from photoveil_daemon.api.app import ROUTES
from photoveil_daemon.api.context import scope_of
from photoveil_daemon.errors import HTTP_STATUS, ErrorCode
from photoveil_daemon.store.settings import Folder, Settings

ROOT = Path(__file__).parents[1]
PAGES = [*ROOT.glob("*.md"), *ROOT.glob("docs/*.md"), *ROOT.glob("benchmarks/*.md")]


def text_of(page):
    return (ROOT / "docs" / page).read_text(encoding="utf-8")


def names_in(page):
    return {name for code in re.findall(r"`([^`\n]+)`", text_of(page)) for name in re.findall(r"\w+", code)}


def test_the_page_of_commands_and_options_is_up_to_date():
    assert text_of(generate.PAGE) == generate.page(), "Run `python -m docs.generate`."


def test_the_reference_has_every_route_with_its_scope_and_no_other():
    served = set()
    for route in (route for table in ROUTES for route in table if route.path.startswith("/api/v1/")):
        path = re.sub(r"\{(\w+)(:\[.*?)?\}", lambda part: part[1].upper(), route.path.removeprefix("/api/v1"))
        start, _, endings = path.removesuffix("}").partition("{action:")
        served |= {(route.method, start + ending, scope_of(route.handler)) for ending in endings.split("|")}
    listed = re.findall(r"`(GET|POST|PUT|DELETE) (/\S+)`(?: \((public|extension)\))?", text_of("api.md"))
    assert sorted((method, path, scope or "full") for method, path, scope in listed) == sorted(served)


def test_the_reference_lists_every_error_code_with_its_status():
    rows = re.findall(r"^\| (`.*`) \| (\d{3}) \|", text_of("api.md"), re.MULTILINE)
    assert {code: int(status) for codes, status in rows for code in re.findall(r"\w+", codes)} == HTTP_STATUS
    assert set(get_args(ErrorCode)) <= HTTP_STATUS.keys()


def test_the_reference_names_every_setting():
    assert not {*Settings.model_fields, *Folder.model_fields} - names_in("settings.md")


def test_the_reference_names_every_field_and_code_of_the_report():
    parts = [kind for name, kind in vars(report).items() if name.endswith("Report")]
    codes = (report.Reason, report.Verdict, report.DetailVerdict, report.DetailKind, report.Outcome, RemedyCode)
    sources = [path for package in ("engine", "daemon") for path in (ROOT / package).rglob("*.py")]
    names = {
        *report.Report().to_dict(),
        *(field.name for part in parts for field in fields(part)),
        *(code for kind in codes for code in get_args(kind)),
        *(code for path in sources for code in re.findall(r'\bNote\(\s*"(\w+)"', text_of(path))),
    }
    assert not names - names_in("report.md")


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere_and_the_tests_that_are_cited_exist(page):
    for file, anchor in re.findall(r"\]\((?!https:)([^)#]*)#?([^)]*)\)", text_of(page)):
        target = page.parent / file if file else page
        assert target.exists()
        if anchor:
            headings = re.findall(r"^#+ (.*)", text_of(target), re.MULTILINE)
            assert anchor in {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}
    if cited := set(re.findall(r"`(test_\w+)`", text_of(page))):
        tests = "".join(map(text_of, ROOT.glob("tests/*/test_*.py")))
        assert not cited - set(re.findall(r"def (test_\w+)", tests))

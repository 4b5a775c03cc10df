"""What an answer says besides resources: refusals, warnings and alerts."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

from django.core.exceptions import ValidationError
from django.utils.translation import gettext as _

from patients.clinical.danger import Alert
from predictions.interop import codes

Json = dict[str, Any]


@dataclass(frozen=True)
class Issue:
    severity: str
    code: str  # of FHIR's IssueType
    text: str
    expression: str = ""
    alert: str = ""


class Problem(Exception):
    """Refuses a request, an entry of a batch, or a whole transaction."""

    def __init__(self, status: int, *issues: Issue) -> None:
        self.status, self.issues = status, issues


class Skipped(Problem):
    """Not kept, or impossible. It refuses a single create, but in a bundle it is only a warning."""

    def __init__(self, code: str, text: str, *more: Issue) -> None:
        super().__init__(422, Issue("error", code, text), *more)


def refusal(status: int, code: str, text: str, expression: str = "") -> Problem:
    return Problem(status, Issue("error", code, text, expression))


def impossible(error: ValidationError) -> Skipped:
    return Skipped("value", " ".join(error.messages))


def warning(text: str, code: str = "business-rule") -> Issue:
    return Issue("warning", code, text)


def information(text: str, code: str = "informational") -> Issue:
    return Issue("information", code, text)


def alert_text(alert: Alert) -> str:
    text = f"{alert.finding}. {alert.action}"
    return _("DANGER. %(alert)s") % {"alert": text} if alert.danger else text


def alert_issue(alert: Alert) -> Issue:
    return Issue("warning" if alert.danger else "information", "business-rule", alert_text(alert), alert=alert.code)


def outcome(issues: Iterable[Issue]) -> Json:
    listed = [_issue(issue) for issue in issues] or [_issue(information(_("Saved.")))]
    return {"resourceType": "OperationOutcome", "issue": listed}


def _issue(issue: Issue) -> Json:
    details = codes.concept(codes.ALERT, issue.alert) if issue.alert else {}
    shown: Json = {"severity": issue.severity, "code": issue.code, "details": details | {"text": issue.text}}
    return shown | ({"expression": [issue.expression]} if issue.expression else {})

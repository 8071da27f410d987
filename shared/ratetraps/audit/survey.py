"""A first look at a limiter, before any promise: is the audit aimed at it, and does it say how long
to wait?"""

from contextlib import suppress

from ratetraps.lab import CannotJudge, Runaway, Unanswered
from ratetraps.lab.logs import quote_log
from ratetraps.subject.app import AppSubject
from ratetraps.subject.broken import Broken, count
from ratetraps.subject.decision import retry_after
from ratetraps.subject.driver import Request
from ratetraps.subject.file import Subject
from ratetraps.subject.rate import TEN_A_MINUTE

MAX_DRAIN = 10_000  # above this limit, a first look does not wait for a refusal


def file_tells_wait(subject: Subject) -> bool:
    """Whether `allow` returns a pair. What else goes wrong here is for the promises to report."""
    subject.lab.begin(recording=False)
    driver = subject.server(subject.rate(TEN_A_MINUTE))
    try:
        with suppress(Broken):
            driver.ask("ana")
            if driver.rate.limit <= 100:  # some return a pair only with a refusal
                driver.drain("ana")
    except (Runaway, Unanswered):
        raise  # every promise would take as long to stop
    except CannotJudge:
        return False
    calls = [request.call for request in driver.requests]
    return any(isinstance(call.value, list) and call.truth is None for call in calls)


def app_tells_wait(subject: AppSubject) -> bool:
    """Whether a refusal has a Retry-After. Raises, and names the likely option, if the requests do
    not meet a limiter in the lab's Redis."""
    subject.lab.begin(recording=False)
    driver = subject.server(subject.rate(TEN_A_MINUTE))
    route, limit = subject.route, driver.rate.limit
    try:
        admitted = driver.drain("ana") if limit <= MAX_DRAIN else driver.burst("ana", 100)
    except Broken as error:
        logged = "".join(f" {quote_log(text)}" for text in driver.requests[-1].call.warnings[-1:])
        raise CannotJudge(f"{route.path} fails while Redis works: {error}{logged}") from None
    requests = list(driver.requests)
    first, last = requests[0].value["status"], requests[-1].value["status"]
    asked = f"{route.method} {route.path}"

    if not any(request.call.steps for request in requests):
        assert subject.program.app
        advice = (
            f"If the app's Redis is not in {subject.program.app['redis_env']}, name its variable "
            "with --redis-env. If it counts in memory, each server has a count of its own: see "
            "`ratetraps show 3`"
        )
        if first == last:
            advice = f"{_how_to_aim(first)}. {advice}" if first < 300 else _how_to_aim(first)
        raise CannotJudge(f"no request reaches Redis, and {asked} answers {first}. {advice}")
    if not admitted:
        raise CannotJudge(f"even a first request to {asked} gets {first}. {_how_to_aim(first)}")
    if admitted < len(requests):
        _expect_users_to_differ(driver.start("ben"), subject)
        return retry_after(requests[-1].value, subject.lab.now) is not None
    if limit > MAX_DRAIN:
        return False
    advice = f"Check --limit {limit}. {_how_to_aim(first)}"
    if last != first:
        advice = f"The status changes to {last}: if that is a refusal, add --refused {last}"
    raise CannotJudge(
        f"none of {count(admitted, 'request')} to {asked} is refused with {route.refused}. {advice}"
    )


def _how_to_aim(status: int) -> str:
    if status == 405:
        return "Give the route's method with --method"
    if status in (400, 401, 403, 415, 422):
        return "Give what the route needs with --user-header, --header or --body"
    return "Name a limited route with --path, and any header that names the user with --user-header"


def _expect_users_to_differ(second_user: Request, subject: AppSubject) -> None:
    if not second_user.error and not second_user.admitted:
        header = subject.route.user_header
        raise CannotJudge(
            f"users who differ by {header or 'address'} share one count. Name the header that "
            "tells them apart with --user-header"
        )

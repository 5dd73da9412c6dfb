"""Options in, Ansible result out. This is the one place where an error becomes a failed task."""

from __future__ import annotations

from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import dataclass, field, fields
from pathlib import Path
from typing import Any

from . import _results
from ._declaration import Arguments, parse
from ._engine.approval import Fingerprint
from ._engine.execution import Outcome, Settings, execute
from ._engine.judgement import warnings_of
from ._errors import Unreachable
from ._kube.cluster import Session
from ._kube.connect import connect
from ._kube.connection import Connection
from ._kube.endpoint import Endpoint
from ._kube.forecast import Forecast
from ._module import Interface, Module, Options
from ._options import CommonOptions
from ._records import record
from ._redaction import Redactor
from ._results import Result


@record
class Mode:
    """What Ansible says of a task besides its options."""

    check: bool = False
    diff: bool = False
    progress: Callable[[str], None] = lambda line: None
    # A private folder that all tasks of the run share, and that goes when Ansible ends. A shipped module has none.
    scratch: Path | None = None


@dataclass
class Report:
    result: Result = field(default_factory=_results.blank)
    outcome: Outcome = field(default_factory=Outcome)
    # None where they are not valid.
    options: CommonOptions | None = None
    # None where no connection was made.
    session: Session | None = None


def validate(module: Interface[Options], arguments: Arguments) -> Options:
    return parse(module.options, arguments)


def run(module: Module[Any], arguments: Arguments, mode: Mode) -> Result:
    with Runner(mode) as runner:
        return runner.run(module, arguments, only_plans=mode.check).result


class Runner(ExitStack):
    """Runs modules one after the other. Those with the same connection options share one connection."""

    def __init__(self, mode: Mode) -> None:
        super().__init__()
        self.redactor = Redactor()
        self._mode = mode
        self._sessions: list[tuple[list[Any], Session]] = []
        self._forecasts: dict[str, Forecast] = {}
        self._warnings: list[str] = []

    def run(self, module: Module[Any], arguments: Arguments, only_plans: bool) -> Report:
        report = Report()
        result = report.result
        try:
            report.options = validate(module, arguments)
            self._run(module, report.options, only_plans, report)
        except Exception as error:  # Even a fault of ours must not lose the account of what was changed.
            result.update(_results.of_failure(report.outcome, error, self._mode.diff))
        warnings = [*result.pop("warnings", ()), *self._warnings, *report.outcome.gathered(lambda plan: plan.warnings)]
        self._warnings.clear()
        if report.options:
            warnings += warnings_of(report.outcome.gathered(lambda plan: plan.verdicts), report.options)
        if warnings:
            result["warnings"] = [self.redactor.scrub(warning) for warning in dict.fromkeys(warnings)]
        result["msg"] = self.redactor.scrub(result["msg"])
        return report

    def _run(self, module: Module[Options], options: Options, only_plans: bool, report: Report) -> None:
        def announce(endpoint: Endpoint) -> None:
            report.result["cluster"] = {"server": endpoint.url, "context": endpoint.context}

        try:
            session = report.session = self._session(options, announce)
        except Unreachable as error:
            report.result.update(_results.of_unreachable(options, error))
            return
        report.result["reachable"] = True
        settings = Settings(options, only_plans, _approved_steps(options, report.result["cluster"]["server"]))
        execute(session, lambda cluster: module.plan(cluster, options), settings, report.outcome)
        report.result.update(_results.of_success(report.outcome, not only_plans, self._mode.diff))

    def _session(self, options: Connection, announce: Callable[[Endpoint], None]) -> Session:
        key = [getattr(options, option.name) for option in fields(Connection)]
        session = next((session for known, session in self._sessions if known == key), None)
        if session is None:
            session = connect(options, self, self.redactor, self._warnings.append, announce)
            session.check_mode = self._mode.check
            session.scratch = self._mode.scratch
            session.progress = lambda line: self._mode.progress(self.redactor.scrub(line))
            session.forecast = self._forecasts.setdefault(session.client.transport.endpoint.url, Forecast())
            self._sessions.append((key, session))
        announce(session.client.transport.endpoint)
        return session


def _approved_steps(options: CommonOptions, server: str) -> list[Fingerprint] | None:
    if options._approved is None:
        return None
    return [Fingerprint(**step) for step in options._approved.get(server, [])]

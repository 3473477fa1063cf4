"""A progress bar, shown only if standard error is a terminal."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager


@contextmanager
def show_progress(
    doing: str, total: int | None = None, done: int = 0
) -> Iterator[Callable[..., None]]:
    """Show a progress bar, and yield a function that advances it by a count (default 1)."""
    if not sys.stderr.isatty():
        yield lambda *_: None
        return
    from rich import progress as bars
    from rich.console import Console
    from rich.text import Text

    class Rate(bars.ProgressColumn):
        def render(self, task: bars.Task) -> Text:
            return Text(f"{task.completed:,.0f}, {task.speed:,.1f}/s" if task.speed else "")

    columns: list[bars.ProgressColumn] = [bars.SpinnerColumn(), bars.TextColumn(doing), Rate()]
    columns += (
        [bars.BarColumn(), bars.TimeRemainingColumn()] if total else [bars.TimeElapsedColumn()]
    )
    with bars.Progress(
        *columns, console=Console(stderr=True), transient=True, redirect_stdout=False
    ) as bar:
        task = bar.add_task(doing, total=total, completed=done)
        yield lambda done=1: bar.advance(task, done)

"""Execute notebooks with papermill, side by side."""

import logging
import os
import re
import threading
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor, as_completed
from contextlib import nullcontext
from dataclasses import dataclass
from pathlib import Path

import papermill
from jupyter_client.manager import KernelManager
from nbclient.exceptions import DeadKernelError
from nbformat import NotebookNode
from tqdm import tqdm

from biolit.book.chapters import FOLDED, named, tagged
from biolit.book.kernel import started
from biolit.errors import ChapterError, InputError

MOST_KERNELS = 4
# Whatever papermill would log about a failure is raised as well.
logging.getLogger("papermill").addHandler(logging.NullHandler())


@dataclass(frozen=True)
class Job:
    """A notebook, the folder that it runs in, and its kernel if it has one."""

    name: str
    notebook: NotebookNode
    folder: Path
    kernel: KernelManager | None = None


def execute(jobs: Sequence[Job]) -> dict[str, NotebookNode]:
    """Return the executed notebooks by name. The first failure, or Ctrl-C, ends every kernel."""
    cells = sum(cell.cell_type == "code" for job in jobs for cell in job.notebook.cells)
    stop = threading.Event()
    kernels: list[KernelManager] = []
    with (
        tqdm(total=cells, unit="cell", disable=None, leave=False) as bar,
        ThreadPoolExecutor(min(os.cpu_count() or 1, MOST_KERNELS)) as pool,
    ):

        def advance(**_: object) -> None:
            if stop.is_set():
                raise KeyboardInterrupt
            bar.update()

        def run(job: Job) -> NotebookNode:
            with nullcontext(job.kernel) if job.kernel else started(job.folder) as kernel:
                kernels.append(kernel)
                return _tidy(_execute_one(job, kernel, advance), job.name)

        try:
            futures = {pool.submit(run, job): job.name for job in jobs}
            for future in as_completed(futures):
                future.result()
                if len(jobs) > 1:
                    bar.write(f"Executed {futures[future]}")
        except BaseException:
            stop.set()
            pool.shutdown(wait=False, cancel_futures=True)
            for kernel in kernels:
                if process := getattr(kernel.provisioner, "process", None):
                    process.kill()
            raise
    return {name: future.result() for future, name in futures.items()}


def _execute_one(job: Job, kernel: KernelManager, advance: Callable[..., None]) -> NotebookNode:
    try:
        executed: NotebookNode = papermill.execute_notebook(
            job.notebook,
            None,
            kernel_name="python3",
            language="python",
            progress_bar=False,
            km=kernel,
            on_cell_execute=advance,
            record_timing=False,
            coalesce_streams=True,
            store_widget_state=False,
            request_save_on_cell_execute=False,
        )
    except papermill.PapermillExecutionError as error:
        if error.ename == "InputError":
            raise InputError(f"{job.name}: {error.evalue}") from None
        trace = re.sub(r"\x1b\[[\d;]*m", "", "\n".join(error.traceback))
        raise ChapterError(f"{trace}\n{job.name} failed in cell [{error.exec_count}]") from None
    except DeadKernelError:
        raise ChapterError(f"{job.name} failed: its kernel died; was memory short?") from None
    return executed


def _tidy(notebook: NotebookNode, name: str) -> NotebookNode:
    """Drop whatever differs between two runs of one notebook."""
    kept = {key: notebook.metadata[key] for key in ("jupytext",) if key in notebook.metadata}
    kernel = {"display_name": "Python 3", "language": "python", "name": "python3"}
    language = {"name": "python", "pygments_lexer": "ipython3"}
    notebook.metadata = {**kept, "kernelspec": kernel, "language_info": language}
    for number, cell in enumerate(notebook.cells):
        cell.id = named(cell) or f"cell-{number}"
        cell.metadata = {
            key: cell.metadata[key] for key in ("tags", FOLDED) if cell.metadata.get(key)
        }
        for output in cell.get("outputs", ()):
            # Papermill takes sys.exit(0) for success, though the cells after it never ran.
            if output.output_type == "error" and not tagged(cell, "raises-exception"):
                raise ChapterError(f"{name} stopped early, in cell [{cell.execution_count}]")
            output.get("data", {}).pop("application/vnd.jupyter.widget-view+json", None)
    return notebook

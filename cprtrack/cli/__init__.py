"""The `cprtrack` command. Its modules import the heavy libraries only once a command runs."""

import atexit
import gc
import logging
import os
import signal
from typing import Any

import click

from cprtrack.cli import labels, live, results, videos
from cprtrack.errors import InputError


class _Commands(click.Group):
    def invoke(self, ctx: click.Context) -> Any:
        """Show what users can mend as one line, with no traceback."""
        try:
            return super().invoke(ctx)
        except (InputError, OSError) as error:
            raise click.ClickException(" ".join(str(error).splitlines())) from None
        except ModuleNotFoundError as error:
            raise click.ClickException(
                f"this needs {error.name}, which comes with the extra 'all'; in cprtrack's folder, run "
                'pip install ".[all]"'
            ) from None
        except ImportError as error:
            if "libGL" not in str(error) and "libg" not in str(error):
                raise
            raise click.ClickException(
                f"OpenCV cannot load ({error}); install it with `apt install libgl1 libglib2.0-0`, or run "
                "`pip install --force-reinstall --no-deps opencv-python-headless`"
            ) from None


class _Messages(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        click.echo(self.format(record), err=True)


@click.group(
    cls=_Commands, context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100}
)
@click.version_option(package_name="cprtrack")
def main() -> None:
    """Track the pose of mice and fish in video."""
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # our matrices are tiny, and idle threads spin
    os.environ.setdefault("OPENCV_LOG_LEVEL", "SILENT")
    gc.set_threshold(100_000)  # importing numba and scipy would set off hundreds of idle collections
    atexit.register(gc.freeze)
    signal.signal(
        signal.SIGTERM, signal.default_int_handler
    )  # a scheduler's stop closes files as Ctrl-C does
    logging.getLogger("tifffile").disabled = True  # its complaints come again as our errors
    log = logging.getLogger("cprtrack")
    log.handlers, log.level = [_Messages()], logging.INFO


for _command in (
    videos.track,
    videos.check,
    labels.train,
    labels.predict,
    labels.evaluate,
    live.live,
    live.cameras,
    videos.batch,
    results.export,
    results.report,
    results.gui,
):
    main.add_command(_command)

"""The `cprtrack` command. Its modules import the heavy libraries only once a command runs."""

import atexit
import gc
import logging
import os
import signal
import sys
from typing import Any

import click

from cprtrack.cli import labels, live, results, videos
from cprtrack.errors import InputError

# Python looks for garbage each time this many more objects exist. At its default, importing numba and
# scipy would set off hundreds of collections that find nothing.
OBJECTS_PER_COLLECTION = 100_000


class _Commands(click.Group):
    def invoke(self, ctx: click.Context) -> Any:
        """Run a command. An error that the user can mend is shown as one line, with no traceback."""
        try:
            return super().invoke(ctx)
        except (InputError, OSError) as error:
            one_line = " ".join(str(error).splitlines())
            raise click.ClickException(one_line) from None
        except ModuleNotFoundError as error:
            raise click.ClickException(
                f"this needs {error.name}, which comes with the extra 'all'; in cprtrack's folder, "
                'with Python 3.14, run pip install ".[all]"'
            ) from None
        except ImportError as error:
            lacks_graphics_library = "libGL" in str(error) or "libg" in str(error)
            if not lacks_graphics_library:
                raise
            raise click.ClickException(
                f"OpenCV cannot load ({error}); install it with `apt install libgl1 libglib2.0-0`, or run "
                "`pip install --force-reinstall --no-deps opencv-python-headless`"
            ) from None


class _StderrHandler(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        from tqdm import tqdm  # slow to import, so it is left until it is needed

        with tqdm.external_write_mode(file=sys.stderr):  # a progress bar makes way
            click.echo(self.format(record), err=True)


@click.group(
    cls=_Commands, context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100}
)
@click.version_option(package_name="cprtrack")
def main() -> None:
    """Track the pose of mice and fish in video."""
    _tune_for_speed()
    _set_up_messages()
    # A scheduler stops a job with SIGTERM, which must close the files as Ctrl-C does.
    signal.signal(signal.SIGTERM, signal.default_int_handler)


def _tune_for_speed() -> None:
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # our matrices are tiny, and idle threads spin
    gc.set_threshold(OBJECTS_PER_COLLECTION)
    atexit.register(gc.freeze)  # this spares the last collection, as Python exits


def _set_up_messages() -> None:
    os.environ.setdefault("OPENCV_LOG_LEVEL", "SILENT")
    logging.getLogger("tifffile").disabled = True  # its complaints come again as our errors
    log = logging.getLogger("cprtrack")
    log.handlers = [_StderrHandler()]
    log.setLevel(logging.INFO)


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

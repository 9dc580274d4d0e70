"""Writing a model's file whole, and reading one with every check."""

import contextlib
import json
import os
import pathlib
import shutil
import uuid
from collections.abc import Mapping
from operator import itemgetter
from typing import Any

import pandas as pd

from scopstats.errors import ScopError
from scopstats.models.predictor import Predictor
from scopstats.report.render.summary import Summary
from scopstats.saving.codecs import Codec, MalformedError, record
from scopstats.saving.predictor import predictor_codec
from scopstats.saving.report import REPORT, TABLE
from scopstats.version import __version__

FORMAT = 2
_SINCE_FORMAT_2: dict[str, Any] = {
    "fixed_effects": [],
    "baseline": None,
    "smearing": None,
}
MOST_BYTES = 256 * 2**20


def _contents(functions: Mapping[str, Any]) -> Codec:
    return record(
        lambda *parts: parts,
        predictor=(itemgetter(0), predictor_codec(functions)),
        table=(itemgetter(1), TABLE),
        report=(itemgetter(2), REPORT),
    )


def _as_path(path: Any) -> pathlib.Path:
    if not isinstance(path, str | os.PathLike):
        raise ScopError(f"The path must be text or a Path, not {type(path).__name__}.")
    return pathlib.Path(path)


def write_model(
    path: Any, predictor: Predictor, table: pd.DataFrame, report: Summary
) -> None:
    document: dict[str, Any] = {
        "format": FORMAT,
        "written_by": f"scopstats {__version__}",
    }
    document |= _contents({}).write((predictor, table, report))
    fields = document["predictor"]
    if all(fields[key] == none for key, none in _SINCE_FORMAT_2.items()):
        document["format"] = 1  # so that more versions can read it
        document["predictor"] = {
            k: v for k, v in fields.items() if k not in _SINCE_FORMAT_2
        }
    try:
        text = json.dumps(document, allow_nan=False, separators=(",", ":"))
    except ValueError as error:
        raise ScopError(
            "The model has infinite estimates. Change the units."
        ) from error
    if len(text) > MOST_BYTES:
        raise ScopError(
            f"The model would take {len(text):,} bytes; the limit is {MOST_BYTES:,}. "
            "Pool the levels of its factors."
        )
    target = _as_path(path).resolve()
    # Beside the target, so that one rename puts it in place.
    draft = target.parent / f".{uuid.uuid4().hex}.part"
    try:
        with draft.open("x", encoding="ascii") as file:
            file.write(text)
            file.flush()
            os.fsync(file.fileno())
        if target.is_file():
            shutil.copymode(target, draft)
        os.replace(draft, target)
    except OSError as error:
        raise ScopError(
            f"The model cannot be saved to {path}: {error.strerror or error}. Any "
            "file that was there is unchanged."
        ) from error
    finally:
        with contextlib.suppress(OSError):
            draft.unlink()


def read_model(
    path: Any, functions: Mapping[str, Any]
) -> tuple[Predictor, pd.DataFrame, Summary]:
    document = _read_json(path)
    version = document.get("format") if isinstance(document, dict) else None
    if type(version) is not int or version < 1:
        raise ScopError(f"{path} is not a model that save() wrote: it has no format.")
    if version > FORMAT:
        raise ScopError(
            f"{path} is in format {version}, and this version of scopstats reads up "
            f"to format {FORMAT}. Upgrade scopstats."
        )
    try:
        return _contents(functions).read(_upgraded(document))
    except MalformedError as error:
        reason = f"model{error}"
    except ScopError:
        raise
    except Exception as error:  # each part was sound, but they do not fit together
        reason = f"its parts do not agree ({type(error).__name__}: {error})"
    raise ScopError(f"{path} is damaged: {reason[:300]}. Save the model again.")


def _upgraded(document: dict[str, Any]) -> dict[str, Any]:
    if document["format"] == 1 and isinstance(document.get("predictor"), dict):
        document["predictor"] |= _SINCE_FORMAT_2
    return document


def _read_json(path: Any) -> Any:
    try:
        with _as_path(path).open("rb") as file:
            size = os.fstat(file.fileno()).st_size
            # A pipe or a device has no size.
            contents = b"" if size > MOST_BYTES else file.read(size or MOST_BYTES + 1)
    except OSError as error:
        raise ScopError(f"{path} cannot be read: {error.strerror or error}.") from error
    if max(size, len(contents)) > MOST_BYTES:
        raise ScopError(
            f"{path} is over {MOST_BYTES // 2**20} MB, which no saved model is. Check "
            "the path."
        )
    try:
        return json.loads(contents)
    except (ValueError, RecursionError) as error:
        raise ScopError(
            f"{path} is cut short, or is not a model that save() wrote ({error}). "
            "Copy the file, or save the model, again."
        ) from error

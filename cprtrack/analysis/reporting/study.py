"""Join the trials' tables, with the lab's own columns in each, and write them as CSV."""

import re
from dataclasses import dataclass

import pandas as pd

from cprtrack._util.text import for_spreadsheet, guarded
from cprtrack.analysis.reporting.quality import DOUBTFUL, FAILED, GOOD, LEFT_OUT
from cprtrack.analysis.reporting.section import MEASURE_TABLES, Section
from cprtrack.analysis.reporting.sheets import SheetRow

OUR_ANIMAL = "tracked_animal"  # what our column `animal` is called if the lab has one
CSV_DECIMALS = 4
_KEYS_OF_TRIALS = ("video", "arena", "animal", "quality", "start_s", "end_s", "unit")
_COUNTS = re.compile(r"(.*_)?(entries|bouts)(_during_.*)?|partner|animal")
_NEGATIVE_NUMBER = re.compile(r"-\d+(\.\d+)?")


@dataclass(frozen=True)
class StudyTrial:
    name: str  # in the tables' column `video`
    row: SheetRow
    section: Section | None = None  # None if it is not counted
    left_out: str = ""  # why not
    is_missed: bool = False  # whether it should have been counted

    @property
    def label(self) -> str:
        """For a message."""
        return f"{self.name} ({self.row.where})" if self.row.where else self.name

    @property
    def quality(self) -> str:
        if self.section is None:
            return FAILED if self.is_missed else LEFT_OUT
        if set(self.section.grades.values()) == {FAILED}:
            return FAILED
        return DOUBTFUL if self.section.is_doubtful else GOOD


class Study:
    """`measured` are the tables by their titles, and `tables` the same with the lab's own columns."""

    def __init__(self, trials: list[StudyTrial]):
        self.trials = trials
        self.sections = {trial.name: trial.section for trial in trials if trial.section is not None}
        self.measured = {
            title: table for title in MEASURE_TABLES if (table := self._joined(title)) is not None
        }
        self.measured["by-video"] = self._by_video()
        self.measures = [name for name in self.measured["by-trial"] if name not in _KEYS_OF_TRIALS]

        # Headings that differ only by letter case, as in two sheets, are one column.
        self._spellings: dict[str, str] = {}
        self._of_videos = self._by_heading({trial.name: trial.row.columns for trial in trials})
        wells = {
            (name, arena): cells for name, own in self.sections.items() for arena, cells in own.wells.items()
        }
        self._of_wells = self._by_heading(wells)
        self.headings = list(self._spellings.values())
        self.tables = {title: self._with_lab_columns(table) for title, table in self.measured.items()}

    def lab_cells(self, table: pd.DataFrame, heading: str) -> pd.Series:
        """One of the lab's columns, for the rows of a table. A plate map's cell comes before the sheet's."""
        cells = table["video"].map(self._of_videos.get(heading, {})).astype(object)
        if heading in self._of_wells and "arena" in table:
            wells = pd.MultiIndex.from_frame(table[["video", "arena"]])
            of_plate = pd.Series(self._of_wells[heading]).reindex(wells).to_numpy(object)
            cells = cells.where(pd.isna(of_plate), of_plate)
        return cells.fillna("").astype(str).rename(heading)

    def _by_heading[Key](self, cells_by_key: dict[Key, dict[str, str]]) -> dict[str, dict[Key, str]]:
        columns: dict[str, dict[Key, str]] = {}
        for key, cells in cells_by_key.items():
            for heading, text in cells.items():
                spelling = self._spellings.setdefault(heading.casefold(), heading)
                columns.setdefault(spelling, {})[key] = text
        return columns

    def _joined(self, title: str) -> pd.DataFrame | None:
        """A trial that failed has a row with no measures in the table of trials."""
        parts = {}
        for trial in self.trials:
            if trial.section is not None and title in trial.section.tables:
                parts[trial.name] = trial.section.tables.pop(title)
            elif title == "by-trial" and trial.is_missed:
                parts[trial.name] = pd.DataFrame({"arena": [""]})
        if not parts:
            return None
        table = pd.concat(parts, names=["video"]).reset_index(level="video").reset_index(drop=True)
        table = table.astype(dict.fromkeys(_whole_number_columns(table), "Int64"))
        table["unit"] = table["video"].map({name: section.unit for name, section in self.sections.items()})
        if title == "by-trial":
            places = zip(table["video"], table["arena"], strict=True)
            sections = self.sections
            grades = [
                sections[video].grades[arena] if video in sections else FAILED for video, arena in places
            ]
            table.insert(table.columns.get_loc("arena") + 1, "quality", grades)
        return table

    def _by_video(self) -> pd.DataFrame:
        rows = []
        for trial in self.trials:
            section = trial.section
            row = {
                "video": trial.name,
                "counted": section is not None,
                "quality": trial.quality,
                "listed_in": trial.row.where,
                "px_per_cm": section and section.px_per_cm,
                "zones": "; ".join(section.zones) if section else "",
                "note": "; ".join(section.warnings) if section else trial.left_out,
                "concerns": " ".join(section.concerns) if section else "",
            }
            rows.append(row)
        return pd.DataFrame(rows).astype({"px_per_cm": float})

    def _with_lab_columns(self, measured: pd.DataFrame) -> pd.DataFrame:
        """They follow the video's name."""
        table = measured.rename(columns={"animal": OUR_ANIMAL} if "animal" in self._spellings else {})
        for place, heading in enumerate(self.headings, start=1):
            name = heading
            while name in table:
                name = f"sheet_{name}"
            table.insert(place, name, self.lab_cells(measured, heading))
        return table


def _whole_number_columns(table: pd.DataFrame) -> list[str]:
    """Counts that are floats only because some may be empty."""
    counts = [name for name in table.columns if _COUNTS.fullmatch(name) and table[name].dtype.kind == "f"]
    return [name for name in counts if (table[name].dropna() % 1 == 0).all()]


def as_csv(table: pd.DataFrame, rounded: bool = True) -> bytes:
    """Text is guarded, so that a spreadsheet does not run a name as a formula."""
    table = table.round(CSV_DECIMALS) if rounded else table.copy()
    for name, column in table.items():
        if column.dtype.kind == "O":
            table[name] = column.map({text: _guarded(text) for text in column.dropna().unique()})
    text = table.rename(columns=_guarded).to_csv(index=False, lineterminator="\n")
    return for_spreadsheet(text)


def _guarded(text: str) -> str:
    return text if _NEGATIVE_NUMBER.fullmatch(text) else guarded(text)

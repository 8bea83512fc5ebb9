"""Sort a study's rows into groups and subjects. A subject is an animal, or a tank that holds several."""

import re
from difflib import get_close_matches

import pandas as pd

from cprtrack.analysis.comparison import MIN_SUBJECTS, compare
from cprtrack.analysis.reporting.quality import DOUBTFUL, FAILED
from cprtrack.analysis.reporting.study import CSV_DECIMALS, Study
from cprtrack.errors import InputError
from cprtrack.results.concerns import listed

MAX_GROUPS = 24
MAX_DURATION_RATIO = 1.1  # between the longest trial and the shortest, for their totals to be comparable
EACH_TRIAL = "video"  # as the subject's column, it makes each trial a subject
_SUBJECT_HEADING = re.compile(
    r"(animal|mouse|rat|fish|larva|subject|tank|shoal)[ _.-]?(id|no|nr|number|name)?|id"
)
_PAIR_OF_ALLELES = re.compile(r"([a-z])/?\1")  # in these, letter case is meaning: AA, Aa and aa


class Groups:
    """`members` has a row for each video and arena that is compared, with its group and its subject."""

    def __init__(self, study: Study, by: str, subject: str | None):
        self._study = study
        self._labels = {trial.name: trial.label for trial in study.trials}
        self.warnings: list[str] = []
        self.by = _lab_column(study, by, "--by")
        self.subject_column = _subject_column(study, subject, self.by)
        self.members = self._members()
        self.names = list(self.members["group"].unique())
        self._require_one_unit()
        if not 0 < len(self.names) <= MAX_GROUPS:
            raise InputError(f"--by {by}: needs 1 to {MAX_GROUPS} groups, but it has {len(self.names)}")
        self._warn_of_small_groups()
        self._warn_of_unequal_trials()
        self.subjects = self._subjects()
        self.comparison = compare(self.subjects, [name for name in study.measures if name in self.subjects])

    def tables(self) -> dict[str, pd.DataFrame]:
        """The groups' column has the lab's name for it. One of ours with that name gives way."""
        names = {self.by: f"{self.by}_"} | {"group": self.by}
        return {
            "by-subject": self.subjects.rename(columns=names),
            "comparison": self.comparison.rename(columns=names),
        }

    def _subjects(self) -> pd.DataFrame:
        """A row per group and subject, with the mean of each measure over its trials."""
        # As in the file, so that no test finds a difference in mere rounding errors.
        trials = self._study.measured["by-trial"].round(CSV_DECIMALS)
        measures = [name for name in self._study.measures if trials[name].notna().any()]
        means = self.means_by_subject(trials, measures)
        by_subject = self.members.groupby(["group", "subject"], sort=False)
        facts = by_subject.agg(trials=("video", "size"), doubtful=("doubtful", "any"))
        return facts.join(means).reset_index()

    def means_by_subject(self, table: pd.DataFrame, measures: list[str], *keys: str) -> pd.DataFrame:
        """The animals of an arena are averaged first, and then the subject's trials. `keys` stay apart."""
        arenas = table.astype(dict.fromkeys(measures, float)).groupby(["video", "arena", *keys], sort=False)
        rows = self.members[["video", "arena", "group", "subject"]].merge(
            arenas[measures].mean().reset_index()
        )
        return rows.groupby(["group", "subject", *keys], sort=False)[measures].mean()

    def _members(self) -> pd.DataFrame:
        rows = self._study.measured["by-trial"].drop_duplicates(["video", "arena"])
        rows = rows[rows["quality"] != FAILED]
        sections = self._study.sections
        holds_animals = [arena not in sections[video].empty_arenas for video, arena in _places(rows)]
        rows = rows.loc[holds_animals]
        groups = self._study.lab_cells(rows, self.by)
        for video in rows.loc[groups == "", "video"].unique():
            self.warnings.append(f"{self._labels[video]} has no {self.by}, so it is not compared.")
        rows = rows[groups != ""]

        members = rows[["video", "arena"]].assign(doubtful=rows["quality"] == DOUBTFUL)
        members["group"] = self._with_one_spelling(groups[groups != ""])
        subjects = rows["video"]
        if self.subject_column is not None:
            named = self._with_one_spelling(self._study.lab_cells(rows, self.subject_column))
            subjects = named.where(named != "", subjects)
        # A name that covers several arenas of one video is that of a plate, and not of an animal.
        covers_several = subjects.groupby([rows["video"], subjects]).transform("size") > 1
        members["subject"] = subjects.where(~covers_several, subjects + " " + rows["arena"])
        return members

    def _with_one_spelling(self, texts: pd.Series) -> pd.Series:
        """Texts that differ only by letter case or by their spaces become the first of them."""
        spellings: dict[str, str] = {}
        merged = {}
        for text in texts.unique():
            key = text if _PAIR_OF_ALLELES.fullmatch(text.casefold()) else " ".join(text.casefold().split())
            merged[text] = spellings.setdefault(key, text)
            if merged[text] != text:
                self.warnings.append(f"In the column {texts.name}, {text!r} is taken as {merged[text]!r}.")
        return texts.map(merged).astype(str)

    def _require_one_unit(self) -> None:
        videos = self.members["video"].unique()
        unscaled = [self._labels[video] for video in videos if not self._study.sections[video].px_per_cm]
        if 0 < len(unscaled) < len(videos):
            raise InputError(
                f"{listed(unscaled)}: no scale, unlike the other trials; px cannot be compared with cm"
            )

    def _warn_of_small_groups(self) -> None:
        if len(self.names) == 1:
            self.warnings.append(f"All trials have the same {self.by}, so there is nothing to test.")
        for name, rows in self.members.groupby("group", sort=False):
            if rows["subject"].nunique() < MIN_SUBJECTS:
                self.warnings.append(
                    f"{self._labels[rows['video'].iloc[0]]} is the only one of the group {name!r}, so that "
                    "group has no interval and no test. Is it misspelt?"
                )

    def _warn_of_unequal_trials(self) -> None:
        if any(section.recipe.until_zone for section in self._study.sections.values()):
            return
        durations_s = self._study.measured["by-trial"].loc[self.members.index, "duration_s"]
        if durations_s.max() > MAX_DURATION_RATIO * durations_s.min():
            self.warnings.append(
                f"The trials last from {durations_s.min():.0f} to {durations_s.max():.0f} s, so their times, "
                "counts and distances are not comparable. Give --duration, or compare shares and speeds."
            )


def _places(rows: pd.DataFrame) -> list[tuple[str, str]]:
    return list(zip(rows["video"], rows["arena"], strict=True))


def _lab_column(study: Study, heading: str, option: str) -> str:
    """The heading as the sheet spells it."""
    names = {name.casefold(): name for name in study.headings}
    if heading.casefold() in names:
        return names[heading.casefold()]
    if not names:
        raise InputError(
            f"{option} {heading}: the trials have no columns; run `batch` on a sheet that has it"
        )
    near = get_close_matches(heading.casefold(), names, n=1)
    hint = f"is {names[near[0]]} meant?" if near else f"it has {', '.join(study.headings)}"
    raise InputError(
        f"{option} {heading}: the heading row of the sheet or plate map has no such column; {hint}"
    )


def names_subjects(heading: str) -> bool:
    """Whether a column with this heading is taken to name the animals, or the tanks."""
    return bool(_SUBJECT_HEADING.fullmatch(heading.casefold()))


def _subject_column(study: Study, given: str | None, by: str) -> str | None:
    if given is not None:
        return None if given.casefold() == EACH_TRIAL else _lab_column(study, given, "--subject")
    likely = [name for name in study.headings if names_subjects(name) and name != by]
    # Beside a column of animals, one of tanks only says where they are kept.
    return min(likely, key=lambda name: name.casefold().startswith(("tank", "shoal")), default=None)

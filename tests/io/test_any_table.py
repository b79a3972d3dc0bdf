"""Random traces in every layout under random names give those traces, or a question."""

import string

import numpy as np
import pandas as pd
import pytest

import napari_te as nte

LAYOUTS = ("long", "by channel", "columns", "stacked", "rows")
USUAL = {"cell": "track_id", "time": "Time (s)", "group": "treatment", "field": "well"}


class Case:
    """Traces, a table of them, and the answer to anything that could be asked about it."""

    def __init__(self, seed, layout):
        self.rng = rng = np.random.default_rng([seed, LAYOUTS.index(layout)])
        is_single = layout in ("columns", "stacked")
        self.n_groups = 1 if layout == "columns" else rng.integers(1 + is_single, 5)
        n_reporters = 1 if is_single else rng.integers(1 + (layout == "by channel"), 4)
        self.each, n_times = rng.integers(4, 25), rng.integers(8, 40)
        noise = rng.normal(size=(n_reporters, self.n_groups * self.each, n_times))
        memory = rng.choice([0, 0.6, 0.9])
        for step in range(1, n_times):
            noise[..., step] += memory * noise[..., step - 1]
        noise += rng.choice([0, 2]) * rng.normal(size=(*noise.shape[:2], 1))
        self.values = (30 + noise).round(3) if rng.random() < 0.8 else np.rint(900 + 40 * noise)
        self.times = rng.choice([0, 1, -6]) + rng.choice([1, 2, 30, 0.5]) * np.arange(n_times)
        self.names = {r: n if rng.random() < 0.35 else self.word() for r, n in USUAL.items()}
        self.reporters = [self.word() for _ in range(n_reporters)]
        groups = [self.word() for _ in range(5)] if rng.random() < 0.6 else [0, 0.1, 1, 10, 100]
        self.groups = np.repeat(np.array(groups[: self.n_groups], object), self.each)
        ids = np.arange(len(self.groups)) % (self.each if rng.random() < 0.5 else 1000)
        ids += rng.choice([0, 1, 100])
        self.ids = ids if rng.random() < 0.6 else np.char.add(self.word(), ids.astype(str))
        self.answers = {f"{self.names[role]}={role}" for role in ("cell", "time")}
        self.answers.add(f"{self.names['group']}=condition")
        self.table = getattr(self, layout.replace(" ", "_"))()

    def word(self):
        return "".join(self.rng.choice(list(string.ascii_lowercase), self.rng.integers(5, 9)))

    def long(self):
        cell, slot = np.indices(self.values.shape[1:]).reshape(2, -1)
        columns = {self.names["cell"]: self.ids[cell], self.names["time"]: self.times[slot]}
        columns |= dict(zip(self.reporters, self.values[:, cell, slot], strict=True))
        if self.n_groups > 1:
            columns[self.names["group"]] = self.groups[cell]
        if self.rng.random() < 0.3:
            columns[self.names["field"]] = cell // self.each * 2 + cell % self.each // 3 % 2
            self.answers.add(f"{self.names['field']}=field")
        if self.rng.random() < 0.3:
            columns[clock := self.word()] = 500.0 + 7.5 * slot
            self.answers.add(f"{clock}=ignored")
        self.answers.add("long")
        table = pd.DataFrame(columns)[self.rng.permutation(list(columns))]
        by_time = np.argsort(slot, kind="stable")
        return table.iloc[
            [slice(None), by_time, self.rng.permutation(len(cell))][self.rng.integers(3)]
        ]

    def by_channel(self):
        table, name = self.long(), self.word()
        self.answers.add(f"{name}=channel")
        others = [column for column in table if column not in self.reporters]
        return table.melt(others, self.reporters, name, self.word())

    def columns(self):
        prefix = self.rng.choice(["", self.word(), self.word() + "_", "ROI "])
        first = self.rng.integers(2)
        names = [f"{prefix}{n + first}" for n in range(self.each)]
        names = names if self.rng.random() < 0.75 else [self.word() for _ in names]
        table = pd.DataFrame(np.vstack(np.split(self.values[0].T, self.n_groups, 1)), columns=names)
        times, extras = np.tile(self.times, self.n_groups), {}
        if self.rng.random() < 0.3:
            extras[self.word()] = table.mean(axis=1).round(3)
        if self.rng.random() < 0.3:
            extras[self.word()] = 500 + 7.5 * times
        self.answers |= {"cell-columns", *(f"{name}=ignored" for name in extras)}
        self.answers |= {f"{name}=cell" for name in names}
        if self.n_groups > 1 or extras or self.rng.random() < 0.7:
            table.insert(0, self.names["time"], times)
        else:
            self.times = np.arange(len(times))
        return table.assign(**extras)

    def stacked(self):
        table, labels = self.columns(), np.repeat(self.groups[:: self.each], len(self.times))
        table.insert(self.rng.integers(2), self.names["group"], labels)
        return table

    def rows(self):
        columns = {self.names["cell"]: self.ids} if self.rng.random() < 0.8 else {}
        if self.n_groups > 1:
            columns[self.names["group"]] = self.groups
        is_bare = len(self.reporters) == 1 and bool(columns) and self.rng.random() < 0.5
        for name, values in zip(self.reporters, self.values, strict=True):
            for time, column in zip(self.times, values.T, strict=True):
                columns[f"{time:g}" if is_bare else f"{name}_{time:g}"] = column
        self.answers.add("cell-rows")
        return pd.DataFrame(columns)

    def read(self, path):
        """The traces, and how many questions it took."""
        self.table.to_csv(path, index=False)
        options = {"roles": []}
        for n_asked in range(8):
            try:
                return nte.read_traces(path, **options), n_asked
            except nte.TableError as error:
                assert error.questions, error
                right = [c for c in error.questions[0].choices if c.value in self.answers]
                assert right, error
            choice = right[0]
            is_role = choice.setting == "roles"
            options[choice.setting] = [*options["roles"], choice.value] if is_role else choice.value
        raise AssertionError("the questions do not end")

    def check(self, traces):
        assert traces.values.shape == self.values.shape, traces.notes
        np.testing.assert_allclose(traces.times, self.times, err_msg=str(traces.notes))
        order = [traces.reporters.index(n) for n in self.reporters] if self.reporters[1:] else [0]

        def by_group(values, groups):
            cells = [cell.tobytes() for cell in values.swapaxes(0, 1)]
            return {frozenset(pd.Series(cells)[np.asarray(groups == g)]) for g in set(groups)}

        found = by_group(traces.values[order], traces.cells.condition)
        assert found == by_group(self.values, self.groups), traces.notes


@pytest.mark.parametrize("layout", LAYOUTS)
def test_no_table_is_misread_in_silence(layout, tmp_path):
    without_question = 0
    for seed in (*range(5), 50256):  # the last has levels that look like a trace
        case = Case(seed, layout)
        traces, n_asked = case.read(tmp_path / "table.csv")
        case.check(traces)
        without_question += not n_asked
    # Asking about everything would be safe too, and useless. An unnamed channel is always asked.
    assert without_question >= (0 if layout == "by channel" else 2)

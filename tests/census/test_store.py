"""A new field of a record is stored and read back with no edit in the store."""

from collections import namedtuple

from onnxcov.census import store
from onnxcov.census.records import Census, Model, Occurrence, Use


def with_field(record, name):
    fields = (*record._fields, name)
    return namedtuple(record.__name__, fields, defaults=[record._field_defaults.get(f) for f in fields])


def test_new_fields_are_kept_and_are_absent_in_older_files(tmp_path, monkeypatch):
    old, new = tmp_path / "old.db", tmp_path / "new.db"
    store.update(old, lambda _: Census((Model("a", (Occurrence(Use("Relu"), 2),)),)))
    use, occurrence = with_field(Use, "layouts"), with_field(Occurrence, "work")
    monkeypatch.setattr(store, "Use", use)
    monkeypatch.setattr(store, "Occurrence", occurrence)
    models = (
        Model("a", (occurrence(use("Relu"), 2), occurrence(use("Conv", layouts=("NCHW",)), 1, work=10**20))),
        Model("b", (occurrence(use("Relu"), 1, work=7),)),
    )
    store.update(new, lambda _: Census(models))
    assert store.read(new).models == models
    assert store.read(old).models[0].occurrences == (occurrence(use("Relu"), 2),)

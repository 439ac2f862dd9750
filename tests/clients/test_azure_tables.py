"""The table service, through Azure's SDK."""

import json
import math
from datetime import UTC, datetime
from uuid import UUID

import pytest
from azure.core import MatchConditions
from azure.data.tables import EdmType, EntityProperty, TableTransactionError, UpdateMode
from azure_clients import refused

TYPED = {
    "text": "é \"quoted\" 😀\n",
    "truth": True,
    "small": -(2**31),
    "large": EntityProperty(2**63 - 1, EdmType.INT64),
    "whole": 3.0,
    "fraction": 0.1,
    "when": datetime(1999, 12, 31, 23, 59, 59, 123456, UTC),
    "id": UUID("12345678-1234-5678-1234-567812345678"),
    "raw": bytes(range(256)),
}
UNCHANGED = {"match_condition": MatchConditions.IfNotModified}


def row(key, partition="p", **properties):
    return {"PartitionKey": partition, "RowKey": key, **properties}


def keys(entities):
    return [entity["RowKey"] for entity in entities]


def test_tables_are_made_listed_and_deleted(account, name):
    names = [f"{name}{end}" for end in ("A", "B", "C")]
    for each in names:
        account.tables.create_table(each)
    with refused(409, "TableAlreadyExists"):
        account.tables.create_table(names[0].lower())
    query = f"TableName ge '{name}' and TableName lt '{name}Z'"
    pages = account.tables.query_tables(query, results_per_page=2).by_page()
    assert [[table.name for table in page] for page in pages] == [names[:2], names[2:]]
    account.tables.get_table_client(names[0]).create_entity(row("a"))
    account.tables.delete_table(names[0])
    with refused(404, "TableNotFound"):
        account.tables.get_table_client(names[0]).create_entity(row("a"))
    assert not list(account.tables.create_table(names[0]).list_entities())


def test_every_type_comes_back(table):
    table.create_entity(row("a", **TYPED))
    found = table.get_entity("p", "a")
    assert found == row("a", **TYPED)
    assert isinstance(found["whole"], float)


def test_doubles_that_json_lacks_come_back(table):
    table.create_entity(row("a", high=math.inf, low=-math.inf, none=math.nan))
    found = table.get_entity("p", "a")
    assert (found["high"], found["low"], math.isnan(found["none"])) == (math.inf, -math.inf, True)


@pytest.mark.parametrize("key", ["", "it's (a), b=c", "é 😀+%20&", "',RowKey='"])
def test_keys_may_be_any_text(table, key):
    table.upsert_entity(row(key, key, n=1))
    assert table.get_entity(key, key) == row(key, key, n=1)
    assert keys(table.query_entities("RowKey eq @key", parameters={"key": key})) == [key]
    table.delete_entity(key, key)
    assert not list(table.list_entities())


def test_each_kind_of_write_does_what_it_says(table):
    table.create_entity(row("a", one=1))
    with refused(409, "EntityAlreadyExists"):
        table.create_entity(row("a"))
    table.update_entity(row("a", two=2), UpdateMode.MERGE)
    table.upsert_entity(row("a", three=3), UpdateMode.MERGE)
    assert table.get_entity("p", "a") == row("a", one=1, two=2, three=3)
    table.update_entity(row("a", four=4), UpdateMode.REPLACE)
    assert table.get_entity("p", "a") == row("a", four=4)
    table.upsert_entity(row("a", five=5), UpdateMode.REPLACE)
    assert table.get_entity("p", "a") == row("a", five=5)
    for mode in UpdateMode:
        with refused(404, "ResourceNotFound"):
            table.update_entity(row("missing"), mode)


def test_an_etag_guards_one_version(table):
    old = table.create_entity(row("a", n=1))["etag"]
    assert table.get_entity("p", "a").metadata["etag"] == next(iter(table.list_entities())).metadata["etag"] == old
    new = table.update_entity(row("a", n=2), etag=old, **UNCHANGED)["etag"]
    with refused(412, "UpdateConditionNotSatisfied"):
        table.update_entity(row("a", n=3), etag=old, **UNCHANGED)
    with refused(412, "UpdateConditionNotSatisfied"):
        table.delete_entity("p", "a", etag=old, **UNCHANGED)
    table.delete_entity("p", "a", etag=new, **UNCHANGED)
    with refused(404, "ResourceNotFound"):
        table.get_entity("p", "a")


def test_the_timestamp_makes_an_etag_when_a_reply_has_none(table):
    table.create_entity(row("a"))
    found = table.get_entity("p", "a", format="application/json;odata=nometadata")
    table.update_entity(row("a", n=1), etag=found.metadata["etag"], **UNCHANGED)
    assert table.get_entity("p", "a")["n"] == 1


def test_filters_compare_by_type(table):
    table.create_entity(row("typed", **TYPED))
    table.create_entity(row("other", text="a", truth=False, small=7, fraction=2.5))
    for query, wanted in {
        "small lt 0": ["typed"],
        "large eq 9223372036854775807L": ["typed"],
        "fraction gt 0.05 and not (truth eq true)": ["other"],
        "when lt datetime'2000-01-01T00:00:00Z'": ["typed"],
        "id eq guid'12345678-1234-5678-1234-567812345678'": ["typed"],
        f"raw eq X'{TYPED['raw'].hex()}'": ["typed"],
        "text eq 'a' or whole ge 3.0": ["other", "typed"],
        "Timestamp gt datetime'2020-01-01T00:00:00Z' and absent eq 1": [],
    }.items():
        assert keys(table.query_entities(query)) == wanted, query
    with refused(400, "InvalidInput"):
        list(table.query_entities("small lt"))
    assert list(table.query_entities("small eq 7", select=["RowKey", "text"])) == [{"RowKey": "other", "text": "a"}]


def test_a_query_continues_across_pages_and_partitions(table):
    for partition in ("", "a", "é"):
        table.submit_transaction([("create", row(f"{n:02}", partition, n=n)) for n in range(5)])
    everything = [(partition, f"{n:02}") for partition in ("", "a", "é") for n in range(5)]
    for size in (1, 4, 1000):
        pages = [list(page) for page in table.list_entities(results_per_page=size).by_page()]
        assert max(map(len, pages)) == min(size, 15)
        assert [(entity["PartitionKey"], entity["RowKey"]) for page in pages for entity in page] == everything


def test_a_page_has_at_most_a_thousand_entities(table):
    for start in range(0, 1100, 100):
        table.submit_transaction([("upsert", row(f"{n:04}", n=n)) for n in range(start, start + 100)])
    assert [len(list(page)) for page in table.list_entities(select=["n"]).by_page()] == [1000, 100]
    assert keys(next(table.query_entities("n eq 1099").by_page())) == ["1099"]


def test_a_batch_is_all_or_nothing(table):
    table.submit_transaction([("create", row(key, n=1)) for key in "abc"])
    changes = [("update", row("a", m=2), {"mode": "merge"}), ("delete", row("b")), ("upsert", row("é d"))]
    with pytest.raises(TableTransactionError) as caught:
        table.submit_transaction([*changes, ("create", row("c"))])
    assert (caught.value.index, caught.value.error_code) == (3, "EntityAlreadyExists")
    assert list(table.list_entities()) == [row(key, n=1) for key in "abc"]
    results = table.submit_transaction(changes)
    assert list(table.list_entities()) == [row("a", n=1, m=2), row("c", n=1), row("é d")]
    assert results[0]["etag"] == table.get_entity("p", "a").metadata["etag"]


def test_a_batch_names_an_entity_once(table):
    with pytest.raises(TableTransactionError) as caught:
        table.submit_transaction([("upsert", row("a")), ("upsert", row("a"))])
    assert (caught.value.index, caught.value.error_code) == (1, "InvalidDuplicateRow")


@pytest.mark.differs(azurite="its refusal of 101 operations is malformed")
def test_limits_are_refused(table):
    with refused(400):
        table.submit_transaction([("create", row(str(n))) for n in range(101)])
    with refused(400):
        table.create_entity(row("a/b"))
    with refused(400, "EntityTooLarge"):
        table.create_entity(row("a", **{f"p{n}": "x" * 30000 for n in range(40)}))
    with refused(413):
        table.submit_transaction([("create", row(str(n), a="x" * 30000, b="x" * 30000)) for n in range(80)])
    assert not list(table.list_entities())


def test_replies_have_the_detail_that_is_asked_for(account, table, name):
    table.create_entity(row("a", large=EntityProperty(1, EdmType.INT64)))

    def members(detail):
        headers = {"Accept": f"application/json;odata={detail}metadata"}
        return set(json.loads(account.send("table", "GET", f"{name}()", headers)[1])["value"][0])

    assert members("no") == {"PartitionKey", "RowKey", "Timestamp", "large"}
    assert members("minimal") - members("no") == {"odata.etag", "large@odata.type"}
    assert members("full") - members("minimal") == {"odata.type", "odata.id", "odata.editLink", "Timestamp@odata.type"}
    assert account.send("table", "GET", f"{name}()", {"Accept": "application/atom+xml"})[0].status == 415


def test_an_entity_is_the_same_on_the_mount(stamp, table, name):
    table.create_entity(row("a", n=1))
    directory = stamp.mount / "tables" / name / "p"
    assert json.loads((directory / "a.json").read_text()) == {"n": 1}
    (directory / "b.json").write_text('{"n": "5", "n@odata.type": "Edm.Int64"}')
    found = table.get_entity("p", "b")
    assert found == row("b", n=EntityProperty(5, EdmType.INT64))
    table.delete_entity("p", "b", etag=found.metadata["etag"], **UNCHANGED)
    assert keys(table.list_entities()) == ["a"]

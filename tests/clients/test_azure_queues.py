"""The queue service, through Azure's SDK."""

from datetime import timedelta

import pytest
from azure_clients import eventually, refused


def test_a_queue_is_made_once_and_keeps_its_metadata(account, name):
    queue = account.queues.create_queue(name, metadata={"Colour": "red", "a_1": "", "a1": "x"})
    assert queue.get_queue_properties().metadata == {"Colour": "red", "a_1": "", "a1": "x"}
    queue.set_queue_metadata({"size": "9"})
    with refused(204):
        queue.create_queue(metadata={"size": "9"})
    with refused(409, "QueueAlreadyExists"):
        queue.create_queue(metadata={"size": "8"})
    queue.delete_queue()
    for call in (queue.get_queue_properties, queue.delete_queue, queue.peek_messages, queue.clear_messages):
        with refused(404, "QueueNotFound"):
            call()
    with refused(400, "InvalidResourceName"):
        account.queues.create_queue("two--hyphens")


def test_queues_are_listed_by_prefix_in_pages(account, name):
    names = [f"{name}-{letter}" for letter in "abcde"]
    for each in [*names, f"{name}x"]:
        account.queues.create_queue(each, metadata={"own": each})
    pages = account.queues.list_queues(f"{name}-", include_metadata=True, results_per_page=2).by_page()
    assert [[queue.metadata["own"] for queue in page] for page in pages] == [names[:2], names[2:4], names[4:]]


def test_a_message_is_hidden_while_it_is_worked_on(queue):
    sent = [queue.send_message(text) for text in ("one", "two", "three")]
    assert sent[0].expires_on - sent[0].inserted_on == timedelta(days=7)
    first = queue.receive_message(visibility_timeout=3600)
    assert (first.id, first.content, first.dequeue_count) == (sent[0].id, "one", 1)
    assert first.next_visible_on - first.inserted_on >= timedelta(hours=1)
    assert [(each.content, each.pop_receipt) for each in queue.peek_messages(32)] == [("two", None), ("three", None)]
    assert queue.get_queue_properties().approximate_message_count == 3

    updated = queue.update_message(first, content="uno", visibility_timeout=0)
    with refused(400, "PopReceiptMismatch"):
        queue.delete_message(first.id, first.pop_receipt)
    assert "uno" in [each.content for each in queue.peek_messages(32)]
    queue.delete_message(updated)
    with refused(404, "MessageNotFound"):
        queue.delete_message(updated)
    queue.delete_message(sent[1])
    assert [each.content for each in queue.receive_messages(messages_per_page=32, visibility_timeout=3600)] == ["three"]


def test_an_update_without_text_keeps_the_text(queue):
    sent = queue.send_message("kept", visibility_timeout=3600)
    assert not queue.peek_messages()
    queue.update_message(sent.id, sent.pop_receipt, visibility_timeout=0)
    assert queue.peek_messages()[0].content == "kept"


def test_messages_come_back_and_expire(queue):
    assert queue.send_message("for ever", time_to_live=-1).expires_on.year == 9999
    queue.receive_message(visibility_timeout=1)
    queue.send_message("brief", time_to_live=1)
    eventually(lambda: [(each.content, each.dequeue_count) for each in queue.peek_messages(32)] == [("for ever", 1)])


@pytest.mark.parametrize("text", ["<a> & \"b\" 'c' ]]>", " é\t😀\nsecond line ", "x" * 65536], ids=len)
def test_any_text_is_a_message(queue, text):
    queue.send_message(text)
    assert queue.receive_message().content == text


def test_limits_are_refused(account, queue):
    with refused(413, "RequestBodyTooLarge"):
        queue.send_message("x" * 65537)
    with refused(400):
        queue.send_message("late", visibility_timeout=10, time_to_live=5)
    with refused(400, "OutOfRangeQueryParameterValue"):
        queue.receive_message(visibility_timeout=7 * 24 * 3600 + 1)
    with refused(400, "OutOfRangeQueryParameterValue"):
        list(queue.receive_messages(messages_per_page=33))
    assert queue.get_queue_properties().approximate_message_count == 0


def test_clearing_deletes_hidden_messages_too(queue):
    queue.send_message("hidden", visibility_timeout=3600)
    queue.send_message("waiting")
    queue.clear_messages()
    assert queue.get_queue_properties().approximate_message_count == 0
    queue.send_message("later")
    assert [each.content for each in queue.peek_messages(32)] == ["later"]


def test_a_queue_is_the_same_on_the_mount(stamp, queue, name):
    file = stamp.mount / "queues" / name
    queue.send_message("from the SDK")
    assert file.read_text() == "from the SDK\n"
    with file.open("ab") as lines:
        lines.write(b"from the mount\n\x01\xff\n" + b"more\n" * 2500)
    assert [each.content for each in queue.peek_messages(3)] == ["from the SDK", "from the mount", "%escaped:%01%FF"]
    queue.clear_messages()
    assert queue.get_queue_properties().approximate_message_count == 0
    assert file.read_text() == ""

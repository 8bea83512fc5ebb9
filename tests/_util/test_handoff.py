from cprtrack._util.handoff import Newest, Worker, start


def test_a_new_item_replaces_one_that_was_not_taken():
    slot = Newest()
    slot.put("old")
    slot.put("new")
    assert slot.take(0) == "new"
    assert slot.take(0) is None


def test_a_closed_slot_gives_its_last_item_and_then_none():
    slot = Newest()
    slot.put("last")
    slot.close()
    assert slot.take() == "last"
    assert slot.take() is None


def test_closing_a_slot_frees_the_thread_that_waits_on_it():
    slot = Newest()
    waiting = start(slot.take)
    slot.close()
    waiting.join(30)
    assert not waiting.is_alive()


def test_a_worker_gets_every_item_in_order():
    seen = []
    worker = Worker(seen.append, backlog=2)
    for item in range(50):
        worker.put(item)
    worker.close()
    assert seen == list(range(50))
    assert worker.error is None


def test_a_failed_worker_keeps_its_error_and_discards_later_items():
    inverses = []
    worker = Worker(lambda item: inverses.append(1 / item), backlog=1)
    for item in (1, 0, 2, 3, 4):
        worker.put(item)
    worker.close()
    assert inverses == [1]
    assert isinstance(worker.error, ZeroDivisionError)

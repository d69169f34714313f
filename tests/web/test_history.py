import json
from datetime import UTC, datetime, timedelta

import pytest

from gatelist.state.audit import Row, open_log
from gatelist.web.history import History, Query


@pytest.fixture
def log(tmp_path):
    return open_log(tmp_path)


def add(log, key, minutes_ago=0, **fields):
    time = (datetime.now(UTC) - timedelta(minutes=minutes_ago)).isoformat()
    row = dict.fromkeys(Row.__required_keys__, "") | {"v": 1, "time": time, "key": key}
    log.append(json.dumps(row | fields) + "\n")


def keys(history, **query):
    return [row["key"] for row in history.search(Query(**query))["rows"]]


def test_filters_combine(log):
    add(log, "old", 120, agent="a", verdict="deny", surface="hook")
    add(log, "push", agent="a", verdict="deny", surface="chat", arguments={"command": "git Push"})
    add(log, "read", agent="b", verdict="allow", surface="hook")
    history = History(log)
    assert keys(history) == ["read", "push", "old"]
    assert keys(history, agent="a", surface="hook") == ["old"]
    assert keys(history, verdict="deny", period=3600) == ["push"]
    assert keys(history, text="PUSH git") == ["push"]
    assert keys(history, limit=1) == ["read"]


def test_long_log_is_read_in_batches_and_says_so_until_it_is_whole(log):
    for key in "abcdef":
        add(log, key)
    history = History(log, batch=2)
    assert history.search(Query())["cut"]
    add(log, "g")
    assert keys(history) == list("gfedcba")
    assert not history.search(Query())["cut"]


def test_search_is_by_text_and_not_by_pattern(log):
    add(log, "É%", arguments={"odd": "\ud800\0"})
    add(log, "éa", agent="a")
    assert keys(History(log), text="é%") == ["É%"]
    assert keys(History(log), agent='"') == keys(History(log), text="' OR 1 --") == []


@pytest.mark.parametrize("oldest", [10, 600, 60 * 24 * 400])
def test_each_denial_is_in_one_bar(log, oldest):
    for minutes_ago in (oldest, oldest, 0, -5):
        add(log, "key", minutes_ago, verdict="deny")
    add(log, "key", verdict="allow")
    counts = History(log).search(Query())["denials"]["counts"]
    assert [count for count in counts if count] == [2, 2]
    assert len(counts) <= 61

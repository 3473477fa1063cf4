"""Microsoft's exports: those with a verdict are read, and the rest are refused by name."""

import pytest

import fourfold as ff
from tests.support import cells, read_csv

EMAIL_EVENTS_CSV = """\
Timestamp,InternetMessageId,RecipientEmailAddress,EmailDirection,DeliveryAction,DeliveryLocation,ThreatTypes,ConfidenceLevel,truth
"Mar 2, 2026 10:00:00 AM",<junked@x>,a@example.org,Inbound,Junked,Junk folder,Spam,"{""Spam"":""5""}",spam
"Mar 2, 2026 10:00:00 AM",<junked@x>,b@example.org,Inbound,Delivered,Inbox/folder,Spam,"{""Spam"":""-1""}",spam
"Mar 2, 2026 10:01:00 AM",<held@x>,a@example.org,Inbound,Blocked,Quarantine,Phish,"{""Phish"":""High"",""Spam"":""9""}",ham
"Mar 2, 2026 10:02:00 AM",<missed@x>,a@example.org,Inbound,Delivered,Inbox/folder,,"{""Spam"":""1""}",spam
"Mar 2, 2026 10:03:00 AM",<good@x>,a@example.org,Inbound,Delivered,Inbox/folder,,"{""Spam"":""0""}",ham
"Mar 2, 2026 10:04:00 AM",<full@x>,a@example.org,Inbound,Blocked,Failed,,,ham
"Mar 2, 2026 10:05:00 AM",<sent@x>,c@example.net,Outbound,Delivered,On-premises/external,,,ham
"Mar 2, 2026 10:06:00 AM",<inside@x>,a@example.org,Intra-org,Delivered,Inbox/folder,,,ham
"""
EXPORT_WITHOUT_PREDICTIONS = (
    '"origin_timestamp_utc","sender_address","recipient_status","message_id"\r\n'
    '"2026-03-02T10:00:00Z","a@example.net","a@example.org##Receive, Deliver","<m@x>"\r\n'
)


@pytest.mark.parametrize(
    ("missing_column", "expected"),
    [
        (None, (1, 1, 1, 2)),
        ("DeliveryAction", (1, 1, 1, 2)),
        # Only its location tells that a blocked message merely failed.
        ("DeliveryLocation", (1, 2, 1, 1)),
    ],
)
def test_an_email_events_export_is_read(cli, write, missing_column, expected):
    text = EMAIL_EVENTS_CSV.replace("InternetMessageId", "Internet message ID")
    if missing_column:
        text = text.replace(missing_column, "Other")
    events = write(text, "events.csv")
    assert cells(ff.evaluate(data=events, since="2026-03-02")) == expected
    assert cli("extract", events, "-o", "out.csv").code == 0
    assert [row["microsoft_score"] for row in read_csv("out.csv")[:4]] == ["5", "9", "1", "0"]


@pytest.mark.parametrize(
    "content",
    [
        EXPORT_WITHOUT_PREDICTIONS.encode(),
        EXPORT_WITHOUT_PREDICTIONS.encode("utf-16-le"),
        EXPORT_WITHOUT_PREDICTIONS.encode("utf-16"),
        b"Timestamp,InternetMessageId,RecipientEmailAddress\n2026-03-02,<m@x>,a@example.org\n",
    ],
    ids=["report", "without a byte order mark", "with one", "events"],
)
def test_an_export_with_no_verdict_names_those_that_have_one(cli, write, content):
    cli("report", write(content, "export.csv")).refused(
        "holds no verdict", "EmailEvents", "DeliveryAction", "Get-MessageTraceV2"
    )

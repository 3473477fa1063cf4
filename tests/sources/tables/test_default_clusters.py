"""Mail is clustered by its senders' domains, unless the user or too few domains say otherwise."""

from string import ascii_lowercase

import polars as pl
import pytest
from scipy.stats import beta

import fourfold as ff
from tests.support import codes, mbox, read_csv, status, warned

pytestmark = pytest.mark.filterwarnings("ignore::fourfold.FourfoldWarning")


def make_message(number, sender, subject, score):
    return (
        f"From: {sender}\nSubject: {subject}\nMessage-ID: <m{number}@example.org>\n"
        f"Date: {number % 25 + 1} Mar 2026 10:00 +0000\n"
        f"{status('Yes' if score >= 5 else 'No', score)}\n\nHello.\n"
    )


@pytest.fixture
def write_folders(write):
    """Write 20 newsletters of 20 copies, and 30 spam messages from 30 domains, of which one is missed."""

    def write_folders(sender="news@host{copy}.letter{letter}.co.uk", subject="News"):
        ham = (
            make_message(
                20 * letter + copy,
                sender.format(letter=letter, copy=copy),
                subject.format(word=ascii_lowercase[letter], copy=copy),
                letter / 5,
            )
            for letter in range(20)
            for copy in range(20)
        )
        spam = (make_message(500 + n, f"a@spam{n}.example", "Buy", 4 + n) for n in range(30))
        return {"ham": write(mbox(*ham), "Inbox"), "spam": write(mbox(*spam), "Junk")}

    return write_folders


def upper_bound(trials):
    """Roughly the exact upper limit of a rate after no error in so many independent trials."""
    return pytest.approx(beta.ppf(0.975, 1, trials), rel=0.12)


def test_mail_is_clustered_by_registered_domain_and_the_answer_says_so(write_folders):
    result = ff.evaluate(**write_folders())
    assert result.to_dict()["design"]["clusters"] == 20 + 30
    assert result["fpr"].high == upper_bound(20)
    assert "senders like those seen" in result.answer
    assert "largest_cluster" in result.answer
    assert "few-domains" not in codes(result)


@pytest.mark.parametrize(
    ("sender", "subject", "trials", "how"),
    [
        ("news{letter}@example.com", "News", 20, "clustered by sender"),
        ("news@example.com", "Re: ***SPAM*** Letter {word} no. {copy}", 20, "clustered by subject"),
        ("news@example.com", "News", 400, "taken as independent"),
    ],
)
def test_a_class_with_few_domains_steps_down_and_warns(write_folders, sender, subject, trials, how):
    result = ff.evaluate(**write_folders(sender, subject))
    [note] = [note for note in result.notes if note.code == "few-domains"]
    assert note.level == "warning"
    assert how in note.text
    assert '"ham"' in note.text
    assert result["fpr"].high == upper_bound(trials)


@pytest.mark.parametrize(("domains", "steps_down"), [(9, True), (10, False)])
def test_ten_domains_are_enough(domains, steps_down):
    rows = {"truth": ["ham"] * 90, "verdict": ["ham"] * 90}
    rows["sender_domain"] = [f"d{n % domains}.example" for n in range(90)]
    assert ("few-domains" in warned(ff.evaluate(data=rows))) == steps_down


@pytest.mark.parametrize(
    ("cluster", "clusters"),
    [("", None), ("Domain", 50), ("sender", 430), ("subject", 2), ("day", 25)],
)
def test_the_user_can_name_another_key_or_none(write_folders, cluster, clusters):
    result = ff.evaluate(**write_folders(), cluster=cluster)
    assert result.to_dict().get("design", {}).get("clusters") == clusters


@pytest.mark.parametrize("sender", ["news@letter{letter}.example", "news{letter}@example.com"])
def test_an_extracted_table_and_a_tally_keep_the_clusters(cli, write_folders, sender):
    folders = write_folders(sender)
    flags = ("--ham", folders["ham"], "--spam", folders["spam"])
    cli("extract", *flags, "-o", "table.csv")
    assert "news" not in str([row["sender_hash"] for row in read_csv("table.csv")])
    direct = cli("report", *flags, "--json", "--save-tally", "tally.csv").json["filters"]
    for table in ("table.csv", "tally.csv"):
        assert cli("report", table, "--json").json["filters"] == direct


def test_labelled_folders_lend_their_senders_to_results_that_name_none(write_folders):
    numbers = [*range(400), *range(500, 530)]
    rows = {"id": [f"m{n}@example.org" for n in numbers], "verdict": ["ham"] * 401 + ["spam"] * 29}
    assert ff.evaluate(data=rows, **write_folders())["fpr"].high == upper_bound(20)


@pytest.mark.parametrize(("cluster", "clusters"), [(None, 1), ("", 1), ("day", 2)])
def test_copies_of_a_message_are_always_one_cluster(write, cluster, clusters):
    copy = make_message(1, "a@example.com", "Hello", 0)
    later, other = copy.replace("2 Mar", "9 Mar"), make_message(3, "a@example.com", "Hello", 0)
    result = ff.evaluate(ham=write(mbox(copy, later, other), "Inbox"), cluster=cluster)
    assert result.to_dict()["design"]["clusters"] == clusters


def test_a_campaign_column_comes_before_the_domain():
    rows = {"truth": [0] * 40, "verdict": [0] * 40, "campaign": list("ab") * 20}
    rows["sender_domain"] = [f"d{n}.example" for n in range(40)]
    assert ff.evaluate(data=rows).to_dict()["design"]["clusters"] == 2


def test_a_subject_outside_mail_is_a_plain_column():
    rows = {
        "truth": [0] * 40,
        "verdict": [0] * 40,
        "subject": [f"patient {n // 2}" for n in range(40)],
    }
    assert ff.evaluate(data=rows, cluster="subject").to_dict()["design"]["clusters"] == 20


def test_a_key_without_its_column_is_refused(cli, write):
    cli("report", write("truth,verdict\nham,ham\n"), "--cluster", "domain").refused("sender_domain")


def test_filters_joined_by_id_are_clustered(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    rows = pl.DataFrame({"id": range(400), "truth": [0] * 400, "verdict": [0] * 400})
    rows.with_columns(sender_domain=pl.format("d{}.example", pl.col("id") // 20)).write_csv("a.csv")
    rows.write_csv("b.csv")
    assert ff.compare(data=["a.csv", "b.csv"]).filters["b"]["fpr"].high == upper_bound(20)


def test_a_sheet_needs_no_clusters_for_its_own_mail_but_a_budget_does(cli, write_folders):
    folders = write_folders()
    cli("extract", "--ham", folders["ham"], "--spam", folders["spam"], "-o", "table.csv")
    truths = {row["id"]: row["truth"] for row in read_csv("table.csv")}
    cli("sample", "table.csv", "--size", "400", "-o", "sheet.csv")
    sheet = pl.read_csv("sheet.csv")
    assert "sender_hash" not in sheet
    sheet.with_columns(truth=pl.col("id").replace(truths)).write_csv("sheet.csv")
    labelled = ("table.csv", "--truth-from", "sheet.csv")
    assert cli("report", *labelled, "--require", "fpr<=2%").code == 0
    assert cli("tune", *labelled, "--budget", "fpr=2%").code == 1
    assert cli("tune", *labelled, "--budget", "fpr=2%", "--cluster", "").code == 0
    cli("report", *labelled, "--cluster", "domain").refused("needs no clusters")


@pytest.mark.parametrize(("of_one_sender", "is_named"), [(3, False), (4, True)])
def test_a_sender_with_over_a_quarter_of_the_errors_is_named(of_one_sender, is_named):
    senders = ["big.example"] * of_one_sender + [f"d{n}.example" for n in range(100)]
    verdicts = ["spam"] * 12 + ["ham"] * (len(senders) - 12)
    rows = {"truth": ["ham"] * len(senders), "verdict": verdicts, "sender_domain": senders}
    sentence = 'The sender "big.example" has 4 of the 12 false positives.'
    answer = ff.evaluate(data=rows).answer
    assert (sentence in answer) == is_named
    assert ("big.example" in answer) == is_named


def make_day(day):
    """Return ham from 6 of 40 domains, of which the first loses all its mail."""
    domains = [(day + 7 * n) % 40 for n in range(6) for _ in range(5)]
    verdicts = ["ham" if domain else "spam" for domain in domains]
    senders = [f"d{domain}.example" for domain in domains]
    return pl.DataFrame({"truth": ["ham"] * 30, "verdict": verdicts, "sender_domain": senders})


def test_parts_with_too_few_domains_are_clustered_afresh_when_added(cli):
    days = list(map(make_day, range(10)))  # later days share domains with earlier ones
    expected = ff.evaluate(data=pl.concat(days))
    for number, day in enumerate(days):
        day.write_csv("day.csv")
        cli("report", "day.csv", "--save-tally", f"{number}.csv")
    from_tallies = ff.evaluate(data=[f"{number}.csv" for number in range(len(days))])
    for total in (sum(ff.evaluate(data=day) for day in days), from_tallies):
        assert total["fpr"] == expected["fpr"]
        assert total.answer == expected.answer
        assert "few-domains" not in codes(total)


@pytest.mark.parametrize("empty", ["", None])
def test_an_empty_campaign_column_is_no_column(empty):
    rows = pl.concat(map(make_day, range(30)))
    with_column = rows.with_columns(campaign=pl.lit(empty, pl.String))
    assert ff.evaluate(data=with_column)["fpr"] == ff.evaluate(data=rows)["fpr"]


def test_a_key_that_no_row_has_is_refused():
    with pytest.raises(ff.InputError, match="no row has a subject"):
        ff.evaluate(data=make_day(0).with_columns(subject=None), cluster="subject")


def test_the_largest_cluster_applies_to_mail_from_too_few_domains():
    plain, wary = (ff.evaluate(data=make_day(1), largest_cluster=n) for n in (None, 50))
    assert plain["fpr"].high < 0.2
    assert wary["fpr"].high > 0.9


def test_groups_of_one_cluster_are_not_called_alike():
    result = ff.evaluate(data=pl.concat(map(make_day, range(30))), by="sender_domain")
    assert "40 of them lie in one cluster each, and cannot be tested" in result.answer


@pytest.mark.parametrize("title", ["Sender Address", "From"])
@pytest.mark.parametrize("is_with_truths", [False, True])
def test_a_column_of_senders_addresses_clusters_the_mail(title, is_with_truths):
    domains = [f"d{n // 5}.example" for n in range(200)]
    truths = {"id": range(200), "truth": ["ham"] * 100 + ["spam"] * 100}
    verdicts = {"id": range(200), "verdict": ["spam"] * 5 + ["ham"] * 95 + ["spam"] * 100}
    expected = ff.evaluate(data=truths | verdicts | {"campaign": domains})["fpr"]
    senders = {title: [f"Ann <ann@news.{domain}>" for domain in domains]}
    (truths if is_with_truths else verdicts).update(senders)
    assert ff.evaluate(data=verdicts, truth_from=truths)["fpr"] == expected

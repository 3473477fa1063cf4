"""fourfold beside its peers, on the same data in one run, with their answers checked.

python -m benchmarks.peers [CASE...]
"""

import re
import sys
import tempfile
from pathlib import Path

from benchmarks.measuring import FOURFOLD, best, once, python, write_results

VERDICTS = "truth = random.random({0}) < 1/3; verdict = truth ^ (random.random({0}) < 0.02)"
SCORES = "truth = random.random(10**7) < 1/3; score = truth * 3 + random.normal(size=10**7)"
CLASSES = (
    "truth = random.integers(20, size=10**7); other = random.integers(20, size=10**7);"
    "verdict = np.where(random.random(10**7) < 0.9, truth, other); del other"
)
IMPORTS = {
    "fourfold": "import fourfold as ff",
    "rapidstats": "import rapidstats as rs",
    "scikit-learn": "from sklearn import metrics",
    "PyCM": "import pycm",
    "np.sort": "",
}
# For each case its data, and for each contender a program that leaves an `answer`.
IN_MEMORY = {
    "10 million verdicts, to counts and rates": (
        VERDICTS.format(10**7),
        {
            "fourfold": "r = ff.evaluate(truth, verdict); r['fpr']; r['ppv']; r['recall']; "
            "answer = r.counts.fp",
            "rapidstats": "answer = rs.metrics.confusion_matrix(truth, verdict).fp",
            "scikit-learn": "answer = metrics.confusion_matrix(truth, verdict)[0, 1]",
        },
    ),
    "100,000 verdicts, every measure with its interval": (
        VERDICTS.format(10**5),
        {
            # The draws are kept between calls, which a fair timing must not profit from.
            "fourfold": "from fourfold.stats.melding import spread_cells as s; s.cache_clear(); "
            "answer = ff.evaluate(truth, verdict).measures['mcc'].value",
            "rapidstats": "answer = rs.Bootstrap(1000).confusion_matrix(truth, verdict).mcc[1]",
        },
    ),
    "10 million distinct scores, AUC": (
        SCORES,
        {
            "fourfold": "answer = ff.evaluate(truth, score=score)['auc'].value",
            "rapidstats": "answer = rs.metrics.roc_auc(truth, score)",
            "scikit-learn": "answer = metrics.roc_auc_score(truth, score)",
            "np.sort": "np.sort(score); answer = None",
        },
    ),
    "10 million labels of 20 classes, the whole report": (
        CLASSES,
        {
            "fourfold": "r = ff.evaluate(truth, verdict).to_dict(); "
            "answer = r['measures']['macro_f1']['value']",
            "scikit-learn": "r = metrics.classification_report(truth, verdict, output_dict=True); "
            "answer = r['macro avg']['f1-score']",
            "PyCM": "answer = pycm.ConfusionMatrix(truth, verdict).F1_Macro",
        },
    ),
}
TIMER = """
import time, numpy as np
{imports}
random = np.random.default_rng(1)
{data}
times = []
while len(times) < 2 or (sum(times) < 3 and len(times) < 30):
    start = time.perf_counter()
    {work}
    times.append(time.perf_counter() - start)
print(min(times), answer)
"""
CSV_SCRIPTS = {
    "Polars and rapidstats": "import polars as pl, rapidstats as rs; d = pl.read_csv({0!r}); "
    "t = d['truth'] == 'spam'; rs.metrics.roc_auc(t, d['score']); "
    "print(rs.metrics.confusion_matrix(t, d['verdict'] == 'spam').fp)",
    "pandas and scikit-learn": "import pandas as pd; from sklearn import metrics as m; "
    "d = pd.read_csv({0!r}); t = d.truth == 'spam'; m.roc_auc_score(t, d.score); "
    "print(m.confusion_matrix(t, d.verdict == 'spam')[0, 1])",
    "a bare Polars group-by": "import polars as pl; d = pl.scan_csv({0!r})"
    ".group_by('truth', 'verdict', 'score').len().collect(engine='streaming'); "
    "print(d.filter(truth='ham', verdict='spam')['len'].sum())",
}
MAILBOX_LOOP = (
    "import mailbox; print(sum(m['X-Spam-Status'].startswith('Yes') for m in mailbox.mbox({0!r})))"
)


def show(case, results):
    """Check each contender's answer against fourfold's, and print its time and memory."""
    ours, _, expected = results["fourfold"]
    for name, (seconds, megabytes, answer) in results.items():
        assert answer is None or abs(answer - expected) < 1e-4, (case, name, answer, expected)
        ratio = "" if name == "fourfold" else f"{seconds / ours:.2f}x"
        print(f"| {case} | {name} | {seconds:.4g} | {ratio} | {megabytes:,.0f} |", flush=True)
        case = ""


def in_memory(_folder):
    for case, (data, contenders) in IN_MEMORY.items():
        results = {}
        for name, work in contenders.items():
            run = once(python(TIMER.format(imports=IMPORTS[name], data=data, work=work)))
            seconds, answer = run.output.split()
            results[name] = (
                float(seconds),
                run.megabytes,
                None if answer == "None" else float(answer),
            )
        show(case, results)


def _whole_processes(case, arguments, scripts):
    """Time `fourfold report` and the scripts, which each print the false positives."""
    run = best([*FOURFOLD, "report", *arguments])
    lost = re.search(r"^good mail +([\d,]+)", run.output, re.MULTILINE)[1].replace(",", "")
    results = {"fourfold": (run.seconds, run.megabytes, int(lost))}
    for name, script in scripts.items():
        run = best(python(script))
        results[name] = run.seconds, run.megabytes, float(run.output)
    show(case, results)


def csv(folder):
    path = write_results(folder / "results.csv", 10**7)
    scripts = {name: script.format(path) for name, script in CSV_SCRIPTS.items()}
    _whole_processes("A CSV of 10 million rows, whole process", [path], scripts)


def start_up(_folder):
    peer = (*best(python("import sklearn.metrics"), 7)[:2], None)
    for arguments in ("report --tp 1022 --fp 1 --fn 394 --tn 3133", "--help"):
        ours = (*best([*FOURFOLD, *arguments.split()], 7)[:2], None)
        show(
            f"`{arguments[:11]}`, whole process", {"fourfold": ours, "import sklearn.metrics": peer}
        )


def message(n, body_lines=60):
    """Return the n-th message, with SpamAssassin's header. Every fiftieth is flagged."""
    hop = "Received: from a.example.org (a.example.org [192.0.2.1])\n\tby b.example.org; "
    date = "Thu, 22 Aug 2002 13:17:22 +0100\n"
    body = "A line of text, about as long as the lines of a message usually are.\n" * body_lines
    return (
        f"{(hop + date) * 6}From: A <a@example.org>\nTo: b@example.org\nSubject: Number {n}\n"
        f"Date: {date}Message-ID: <{n}@example.org>\nX-Spam-Status: {'No' if n % 50 else 'Yes'}, "
        f"score={n % 40 / 10 if n % 50 else 7} required=5.0 tests=HTML_MESSAGE,\n"
        f"\tRULE_{n % 97} autolearn=no\nContent-Type: text/plain\n\n{body}"
    )


def write_mbox(path, messages, body_lines=60):
    with path.open("w") as file:
        for n in range(messages):
            file.write(f"From a@example.org Thu Aug 22 13:17:22 2002\n{message(n, body_lines)}\n")
    return str(path)


def mbox(folder):
    path = write_mbox(folder / "mbox", 100_000)
    loop = {"a loop over `mailbox`": MAILBOX_LOOP.format(path)}
    _whole_processes("An mbox of 100,000 messages, whole process", ["--ham", path], loop)


if __name__ == "__main__":
    print("| Work | Tool | Seconds | fourfold is faster by | Peak MB |\n|---|---|--:|--:|--:|")
    for measure in (in_memory, csv, start_up, mbox):
        if measure.__name__ in sys.argv[1:] or not sys.argv[1:]:
            with tempfile.TemporaryDirectory() as name:
                measure(Path(name))

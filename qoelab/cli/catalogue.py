"""Lists every command with its function and its summary, in the order in which `--help` shows them."""

import os
import signal

from typer.core import TyperGroup

from qoelab.cli.lazy import LazyCommand

# The panels of `qoelab --help`, and those of `qoelab literature --help`.
_MEASURE, _READ, _FILES, _LEARN = "Measure", "Read the store", "Files and scores", "Learn"
_RECORDS, _EXTRACTION, _TUNING = "Records", "Extraction", "Fine-tuning"


def _ignore_sighup() -> None:
    """Keeps an early request to reload from ending the daemon, which has yet to read its config anyway."""
    signal.signal(signal.SIGHUP, signal.SIG_IGN)


def _keep_blas_single_threaded() -> None:
    """Overrides the user's setting, because a process with threads cannot enter a user namespace."""
    os.environ["OPENBLAS_NUM_THREADS"] = "1"


_LAB = TyperGroup(
    name="lab",
    help="Play test videos over an impaired link, once or as a campaign.",
    rich_help_panel=_MEASURE,
    no_args_is_help=True,
    commands=[
        LazyCommand("links", "lab.links:links", "List the named links."),
        LazyCommand(
            "measure",
            "lab.trials:measure",
            "Measure one session over a link, and store it with its true conditions.",
        ),
        LazyCommand(
            "exec",
            "lab.trials:exec_",
            "Run your own client behind the link. It can reach the ladder's server, and nothing else.",
            before_import=_keep_blas_single_threaded,
        ),
        LazyCommand(
            "run", "lab.trials:run", "Run the sessions of a campaign that the store does not have yet."
        ),
        LazyCommand(
            "compare",
            "lab.trials:compare",
            "Play every player and ladder of a campaign over the same links, and say which does better.",
        ),
    ],
)

_LITERATURE = TyperGroup(
    name="literature",
    help="Find, extract and learn from published QoS-QoE relationships.",
    rich_help_panel=_LEARN,
    no_args_is_help=True,
    commands=[
        LazyCommand(
            "search", "literature.reading:search", "List the starter set's records and the store's.", _RECORDS
        ),
        LazyCommand(
            "show",
            "literature.reading:show",
            "One record, with its source, its range of validity and its reviews.",
            _RECORDS,
        ),
        LazyCommand(
            "solve",
            "literature.reading:solve",
            "The QoE that a record gives for its QoS; or, with the QoE given, the QoS that reaches it.",
            _RECORDS,
        ),
        LazyCommand(
            "overview",
            "literature.reading:overview",
            "Count the records by protocol, network, device, video, year, venue and parameter.",
            _RECORDS,
        ),
        LazyCommand(
            "import",
            "literature.files:import_",
            "Load records, such as the paper's own. A bad one is reported, and the others go in.",
            _RECORDS,
        ),
        LazyCommand(
            "export",
            "literature.files:export",
            "Write the accepted records, the starter set included.",
            _RECORDS,
        ),
        LazyCommand(
            "build",
            "literature.files:build",
            "Make records from measurements: the store's sessions, or a set of ratings.",
            _RECORDS,
        ),
        LazyCommand(
            "extract",
            "literature.extraction:extract",
            "Have language models extract and review the relationships in papers. Run it again to resume.",
            _EXTRACTION,
        ),
        LazyCommand(
            "queue", "literature.review:queue", "List the records that wait for a person.", _EXTRACTION
        ),
        LazyCommand(
            "edit",
            "literature.review:edit",
            "Change a record. An extracted one then waits for `accept`.",
            _EXTRACTION,
        ),
        LazyCommand(
            "accept",
            "literature.review:accept",
            "Accept records, if they pass the check against their papers.",
            _EXTRACTION,
        ),
        LazyCommand(
            "reject",
            "literature.review:reject",
            "Take records out of use. They are kept, and `accept` brings them back.",
            _EXTRACTION,
        ),
        LazyCommand(
            "instances",
            "literature.tuning:instances",
            "Write the chat instances, for another tool to train on.",
            _TUNING,
        ),
        LazyCommand(
            "tune",
            "literature.tuning:tune",
            "Fine-tune a language model with LoRA to translate between QoS and QoE.",
            _TUNING,
        ),
        LazyCommand(
            "evaluate",
            "literature.tuning:evaluate",
            "Judge a local model or an endpoint beside three baselines; with neither, the baselines alone.",
            _TUNING,
        ),
    ],
)

COMMANDS = (
    LazyCommand(
        "demo", "demo:demo", "Measure a local video over a good, a slow and an interrupted link.", _MEASURE
    ),
    LazyCommand(
        "doctor",
        "doctor:doctor",
        "Check the browser, driver, codecs, ICMP rights, store, spool and P.1203 trees.",
        _MEASURE,
    ),
    LazyCommand(
        "measure",
        "measure:measure",
        "Play a video in a real browser, score it with P.1203 and store it.",
        _MEASURE,
    ),
    LazyCommand("init", "init:init", "Write a commented config for `qoelab run`.", _MEASURE),
    LazyCommand(
        "run",
        "run:run",
        "Measure targets on a schedule. SIGHUP reloads the config, and SIGTERM stops.",
        _MEASURE,
        before_import=_ignore_sighup,
    ),
    LazyCommand("sessions", "sessions:sessions", "List stored sessions, the newest first.", _READ),
    LazyCommand("show", "show:show", "Show a session and explain its score.", _READ),
    LazyCommand(
        "summary",
        "sessions:summary",
        "Give the mean MOS and CTA-2066's aggregates for groups of sessions, with 95% intervals.",
        _READ,
    ),
    LazyCommand(
        "sql",
        "sql:sql",
        "Query the store, as in: SELECT target, avg(mos) FROM session_features GROUP BY target.",
        _READ,
    ),
    LazyCommand(
        "probes", "fleet:probes", "Show each probe's last heartbeat, and which probes are silent.", _READ
    ),
    LazyCommand(
        "alerts", "fleet:alerts", "List the alerts that are firing, and then those that have cleared.", _READ
    ),
    LazyCommand(
        "serve",
        "serve:serve",
        "Serve a read-only dashboard of the store, with a JSON API and Prometheus metrics.",
        _READ,
    ),
    LazyCommand(
        "export",
        "export:export",
        "Write sessions as CSV, Parquet or JSON Lines, or one session's HAR or P.1203 input.",
        _FILES,
    ),
    LazyCommand(
        "import",
        "import_:import_",
        "Bring in an export, or a HAR with estimated stalls. A bad file is reported, and the others go on.",
        _FILES,
    ),
    LazyCommand(
        "inspect",
        "inspect:inspect",
        "Say what a HAR or a manifest holds. Nothing is stored, and nothing that it names is opened.",
        _FILES,
    ),
    LazyCommand(
        "score",
        "score:score",
        "Score P.1203 input files. A bad input is reported, and the others are still scored.",
        _FILES,
    ),
    LazyCommand(
        "relabel",
        "relabel:relabel",
        "Clean, derive and score stored recordings again, with today's code and P.1203 trees.",
        _FILES,
    ),
    LazyCommand(
        "delete",
        "delete:delete",
        "Delete sessions, with their recordings and all else that belongs to them.",
        _FILES,
    ),
    LazyCommand(
        "benchmark",
        "benchmark:benchmark",
        "Train and compare models that predict the MOS, on the store or on a table.",
        _LEARN,
    ),
    LazyCommand(
        "train",
        "train:train",
        "Fit a model of the MOS, or the early warning, and save it with its card.",
        _LEARN,
    ),
    LazyCommand(
        "predict",
        "predict:predict",
        "Predict the MOS from what a probe measured, with a 90% interval and what drove it.",
        _LEARN,
    ),
    LazyCommand(
        "translate",
        "translate:translate",
        "Say what video is like on a link, or which links reach a MOS, from lab sessions.",
        _LEARN,
    ),
    LazyCommand(
        "allocate",
        "allocate:allocate",
        "Find the rates that serve a cell's viewers best, and the gain over an equal split.",
        _LEARN,
    ),
    _LAB,
    _LITERATURE,
)

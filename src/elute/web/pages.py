"""The app's pages, grouped by the question that they answer, and the simulated examples to try them on."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from elute.commands.protocol import PROTOCOLS
from elute.commands.registry import COMMANDS, CommandSpec


@dataclass(frozen=True, kw_only=True, eq=False)
class Task:
    """A page that runs a command. Fields are named like flags and positional arguments.

    Attributes
    ----------
    key
        Last component of the page's URL. Workspaces store it.
    result_prefix
        Start of a result's name, which the name of its input completes.
    main_fields, hidden_fields
        The fields shown first, and those not shown. All others are under "More options".
    fixed_options
        Keywords that the page always passes to the command.
    labels, choices
        Replace those of the command's options, by field name.
    next_tasks
        Keys of the tasks that can read the result.
    runs_without_form
        Whether a button on the page of a file or a model starts it directly.
    """

    key: str
    command_name: str
    title: str
    description: str = ""
    button_label: str = ""
    result_prefix: str = ""
    main_fields: tuple[str, ...] = ()
    hidden_fields: tuple[str, ...] = ()
    fixed_options: Mapping[str, str] = field(default_factory=dict)
    labels: Mapping[str, str] = field(default_factory=dict)
    choices: Mapping[str, Mapping[str, str]] = field(default_factory=dict)
    next_tasks: tuple[str, ...] = ()
    runs_without_form: bool = False

    @property
    def command(self) -> CommandSpec:
        """The command that the page runs."""
        return COMMANDS[self.command_name]


@dataclass(frozen=True, kw_only=True)
class Example:
    """A simulated data set whose `entries` fill the form of `task`. An entry may name one of its files."""

    title: str
    task: str
    entries: Mapping[str, str] = field(default_factory=dict)


def _build_study_task(name: str, title: str, description: str, *main_fields: str) -> Task:
    """Return the page of the protocol `name`, without the options of the other protocols."""
    hidden_fields = tuple(
        option.replace("_", "-")
        for other_name, protocol in PROTOCOLS.items()
        for option in protocol.exclusive_options
        if other_name != name
    )
    return Task(
        key=name,
        command_name="protocol",
        title=title,
        description=f"{description} Its models are run on your table, beside tests on held-out groups. "
        "This takes minutes.",
        button_label="Run the study",
        result_prefix=f"{title} on",
        main_fields=("FILE", *main_fields, "split"),
        hidden_fields=hidden_fields,
        fixed_options={"name": name},
        choices={"split": PROTOCOLS[name].splits},
    )


INSPECT = Task(
    key="inspect",
    command_name="inspect",
    title="How it was read",
    button_label="Read again",
    result_prefix="Reading of",
    main_fields=("FILE",),
)
WHAT_IF = Task(
    key="what-if",
    command_name="predict",
    title="What if",
    description="Move a slider or add an early measurement; the prediction follows.",
)
QUESTIONS = {
    "How does it release?": (
        Task(
            key="release",
            command_name="release",
            title="Readings to release",
            description="Turn absorbances into cumulative release, or total and free drug into EE and LC. A volume is"
            " in mL and a mass in mg, unless you add a unit. A column with the usual header needs no "
            "entry here.",
            button_label="Work out release",
            result_prefix="Release from",
            main_fields=("FILE", "calibration", "volume", "withdrawn", "dose"),
            labels={"target": "Column of readings"},
            next_tasks=("fit", "compare", "forecast", "train"),
        ),
        Task(
            key="fit",
            command_name="fit",
            title="Fit kinetic laws",
            description="Fit and rank the laws of release, and get the table for the paper.",
            button_label="Fit kinetic laws",
            result_prefix="Kinetics of",
            main_fields=("FILE", "mean", "shape"),
            runs_without_form=True,
        ),
        Task(
            key="trace",
            command_name="trace",
            title="Fluorescence traces",
            description="Turn a fluorimeter's signal into the fraction released, and find the pulses.",
            button_label="Work out release",
            result_prefix="Traces in",
            main_fields=("FILE", "triton", "layout"),
            next_tasks=("train", "ultrasound"),
        ),
    ),
    "Are these two similar?": (
        Task(
            key="compare",
            command_name="compare",
            title="Compare profiles",
            description="f2 and its bootstrap interval under each rulebook, with every condition met or not.",
            button_label="Compare",
            result_prefix="Similarity in",
            main_fields=("FILE", "reference", "rules", "exclude"),
        ),
    ),
    "What will this one do?": (
        Task(
            key="forecast",
            command_name="forecast",
            title="Forecast from early readings",
            description="Get the rest of each curve, the times to 50% and 80%, and when to sample next. No model is "
            "needed.",
            button_label="Forecast",
            result_prefix="Forecast for",
            main_fields=("FILE", "times", "kind"),
            runs_without_form=True,
        ),
        Task(
            key="train",
            command_name="train",
            title="Train a model",
            description="Learn from the formulations that you have made, and see how far to trust the model on new "
            "ones.",
            button_label="Train",
            result_prefix="Model of",
            main_fields=("FILE", "target", "group", "spectra"),
            next_tasks=("what-if", "predict", "explain", "suggest", "design"),
        ),
        WHAT_IF,
        Task(
            key="predict",
            command_name="predict",
            title="Predict a table",
            description="Predict each row of a table, with an interval. Early measurements sharpen the rest of a "
            "curve.",
            button_label="Predict",
            result_prefix="Predictions for",
            main_fields=("MODEL", "FILE", "given", "times"),
        ),
    ),
    "Why?": (
        Task(
            key="explain",
            command_name="explain",
            title="Explain a model",
            description="See which of your columns drive the predictions, and in which direction.",
            button_label="Explain",
            result_prefix="Reasons behind",
            main_fields=("MODEL", "at"),
            runs_without_form=True,
        ),
    ),
    "What should I make next?": (
        Task(
            key="suggest",
            command_name="suggest",
            title="Suggest runs",
            description="Get a run sheet of the next batches, each with its probability of meeting your goals.",
            button_label="Suggest runs",
            result_prefix="Next runs for",
            main_fields=("MODEL", "goal", "reference", "factor", "n"),
            hidden_fields=("design", "target", "times", "time"),
        ),
        Task(
            key="design",
            command_name="design",
            title="Design space",
            description="Map the settings that are likely to meet every goal.",
            button_label="Map the design space",
            result_prefix="Design space of",
            main_fields=("MODEL", "goal", "reference", "factor"),
        ),
        Task(
            key="first-batch",
            command_name="suggest",
            title="Plan a first batch",
            description="No results yet? Lay out the first runs.",
            button_label="Plan the runs",
            result_prefix="First batch",
            main_fields=("factor", "mixture", "design", "target", "n"),
            hidden_fields=(
                "MODEL",
                "goal",
                "reference",
                "measured",
                "given",
                "candidates",
                "spectra",
                "pending",
                "explore",
                "sheet",
                "given-sheet",
                "time-unit",
                "dose",
            ),
        ),
    ),
    "Published studies": (
        _build_study_task("coating", "Coating study", "Release through coatings, from their Raman spectra.", "spectra"),
        _build_study_task("nanocarrier", "Nanocarrier study", "Loading and encapsulation, with physics."),
        _build_study_task("ultrasound", "Ultrasound study", "Pulsed release at several powers."),
    ),
}
TASKS = {task.key: task for tasks in QUESTIONS.values() for task in tasks}

EXAMPLES = {
    "dissolution": Example(title="Tablet dissolution", task="fit"),
    "absorbance": Example(
        title="Absorbances",
        task="release",
        entries={"calibration": "simulated_calibration.csv", "volume": "50", "withdrawn": "2", "dose": "2"},
    ),
    "early": Example(title="First week of three depots", task="forecast"),
    "depots": Example(title="Microsphere depots", task="train"),
    "blends": Example(title="Lipid particles", task="train"),
    "carriers": Example(title="Nanocarriers", task="train"),
    "coatings": Example(title="Coatings with spectra", task="train", entries={"spectra": "simulated_spectra.csv"}),
    "fluorescence": Example(title="Fluorescence under ultrasound", task="trace"),
}

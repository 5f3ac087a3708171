"""Write the Inspect logs of this directory with Inspect's mock model."""

import shutil

from inspect_ai import Epochs, Task, eval
from inspect_ai.dataset import Sample
from inspect_ai.model import (
    ModelCost,
    ModelInfo,
    ModelOutput,
    ModelUsage,
    get_model,
    set_model_info,
)
from inspect_ai.scorer import Score, accuracy, match, mean, scorer
from inspect_ai.solver import generate

ANSWERS = {
    "small": ["Yes", "Yes", "Yes", "Yes"],
    "large": ["Yes", "No", "No", "Yes"],
    "flaky": ["Yes", None, "Yes", "Yes"],
}


def create_model(name, price):
    def respond(messages, *_):
        answer = ANSWERS[name][int(messages[-1].text[3]) - 2]
        if answer is None:
            raise RuntimeError("The mock model failed.")
        output = ModelOutput.from_content(name, answer)
        output.usage = ModelUsage(input_tokens=900, output_tokens=100, total_tokens=1000)
        return output

    if price:
        cost = ModelCost(input=price, output=price, input_cache_write=0, input_cache_read=0)
        set_model_info(f"mockllm/{name}", ModelInfo(cost=cost))
    return get_model(f"mockllm/{name}", custom_outputs=respond)


@scorer(metrics={"grade": [accuracy()], "is_short": [mean()]})
def rubric():
    async def score(state, target):
        grade = "CPNI"[state.sample_id - 1]
        return Score(value={"grade": grade, "is_short": len(state.output.completion) < 3})

    return score


@scorer(metrics=[mean()])
def judge():
    async def score(state, target):
        return Score.unscored() if state.sample_id == 1 else Score(value=state.sample_id / 8)

    return score


def write_log(path, model, scorers, **options):
    targets = {2: "Yes", 3: "No", 4: "Yes", 5: "Yes"}
    samples = [Sample(f"Is {n} marked?", target=target) for n, target in targets.items()]
    task = Task(samples, solver=generate(), scorer=scorers, name="marks")
    log_format = path.rpartition(".")[2]
    (log,) = eval(task, model, log_format=log_format, display="none", log_realtime=False, **options)
    shutil.move(log.location, path)


small, large, flaky = create_model("small", 1), create_model("large", 8), create_model("flaky", 0)
write_log("models/small.eval", small, match(), epochs=2)
write_log("models/large.eval", large, match(), epochs=2)
write_log("scorers.json", large, [match(), rubric(), judge()])
write_log("errors.eval", flaky, match(), fail_on_error=False)
write_log("stopped.eval", flaky, match(), max_samples=1)
write_log("reducer.eval", small, match(), epochs=Epochs(2, "max"), temperature=0.5)

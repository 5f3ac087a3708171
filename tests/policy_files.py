"""Users' policy files, for the tests of the engine, the command and the window."""

UCB1_SOURCE = '''"""The textbook bound."""
import math

def score(arm, problem):
    return arm.mean + problem.span * math.sqrt(2 * math.log(problem.round) / arm.pulls)
'''
HOEFFDING_SOURCE = """import math

def score(arm, problem, l=1):
    return arm.mean + problem.span * math.sqrt(l * math.log(problem.horizon) / (2 * arm.pulls))
"""
GREEDY_SOURCE = "def score(arm, problem):\n    return arm.mean\n"
LATE_NAN_SOURCE = """import math
def score(arm, problem):
    if problem.round > 500:
        return math.nan
    return arm.mean
"""


def write_policy_file(directory, source, name="mine"):
    path = directory / f"{name}.py"
    path.write_text(source, "utf-8")
    return path

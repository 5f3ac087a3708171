"""Counter-based random numbers: each draw is a pure function of a key.

An arm's j-th reward in a run depends only on the seed, the run, the arm's name and j. Results are
therefore independent of threads and pauses, and all settings use common random numbers. The
generator is SplitMix64 (Steele, Lea and Flood, 2014).
"""

from __future__ import annotations

import hashlib
import math

import numpy as np

from csb_engine.utils.array_types import FloatArray
from csb_engine.utils.jit import jit_inline, jit_noinline

RandomKey = np.uint64
_SPLITMIX_INCREMENT = RandomKey(0x9E3779B97F4A7C15)


@jit_inline
def generate_bits(key: RandomKey, index: int) -> RandomKey:
    """Return the 64 bits at ``index`` in the stream ``key``. They can key a new stream."""
    state = key + RandomKey(index) * _SPLITMIX_INCREMENT
    state = (state ^ (state >> RandomKey(30))) * RandomKey(0xBF58476D1CE4E5B9)
    state = (state ^ (state >> RandomKey(27))) * RandomKey(0x94D049BB133111EB)
    return state ^ (state >> RandomKey(31))


def derive_text_key(text: str) -> RandomKey:
    """Return the key of the random stream for ``text``, such as an arm's name."""
    digest = hashlib.blake2b(text.encode(errors="replace"), digest_size=8).digest()
    return RandomKey(int.from_bytes(digest, "little"))


def derive_seed_key(seed: int) -> RandomKey:
    return derive_text_key(f"seed {seed}")


@jit_inline
def derive_arm_key(seed_key: RandomKey, run_index: int, name_key: RandomKey) -> RandomKey:
    """Return the key of one arm's reward stream in one run."""
    return generate_bits(generate_bits(seed_key, run_index) ^ name_key, 0)


@jit_inline
def derive_policy_key(reward_key: RandomKey) -> RandomKey:
    """Return the key of a policy's own stream for the arm with ``reward_key``."""
    return reward_key ^ RandomKey(3)


@jit_inline
def bits_to_uniform(random_bits: RandomKey) -> float:
    """Return a uniform variate in the open interval (0, 1) from the top 52 ``random_bits``."""
    return (float(np.int64(random_bits >> RandomKey(12))) + 0.5) * 2.0**-52


@jit_noinline
def _compute_stirling_error(k: float) -> float:
    """Return ln k! minus Stirling's approximation, expanded about k + 1."""
    if k < 10:
        return math.lgamma(k + 1) - (k + 0.5) * math.log(k + 1) + k + 1 - math.log(math.tau) / 2
    inverse = 1 / (k + 1)
    return (1 / 12 - (1 / 360 - inverse * inverse / 1260) * inverse * inverse) * inverse


@jit_inline
def _sample_binomial_by_inversion(key: RandomKey, n: float, p: float) -> float:
    remaining_mass, probability, k = bits_to_uniform(key), math.exp(n * math.log1p(-p)), 0.0
    while remaining_mass > probability > 0 and k < n:
        remaining_mass -= probability
        k += 1
        probability *= (n - k + 1) * p / (k * (1 - p))
    return k


@jit_inline
def _sample_binomial_by_rejection(key: RandomKey, n: float, p: float) -> float:
    """Return a binomial variate by algorithm BTRS (Hörmann, 1993). Requires n·p ≥ 10."""
    sd = math.sqrt(n * p * (1 - p))
    b = 1.15 + 2.53 * sd
    a = -0.0873 + 0.0248 * b + 0.01 * p
    attempt = 0
    while True:
        u, v = (
            bits_to_uniform(generate_bits(key, attempt)) - 0.5,
            bits_to_uniform(generate_bits(key, attempt + 1)),
        )
        attempt += 2
        edge = 0.5 - abs(u)
        k = float(np.floor((2 * a / edge + b) * u + n * p + 0.5))
        if k < 0 or k > n:
            continue
        if edge >= 0.07 and v * b <= 0.92 * b - 4.2:
            return k
        mode, odds = float(np.floor((n + 1) * p)), p / (1 - p)
        log_ratio = (
            (mode + 0.5) * math.log((mode + 1) / (odds * (n - mode + 1)))
            + (n + 1) * math.log1p((k - mode) / (n - k + 1))
            + (k + 0.5) * math.log(odds * (n - k + 1) / (k + 1))
            + (_compute_stirling_error(mode) + _compute_stirling_error(n - mode))
            - (_compute_stirling_error(k) + _compute_stirling_error(n - k))
        )
        if math.log(v * (2.83 + 5.1 / b) * sd / (a / (edge * edge) + b)) <= log_ratio:
            return k


@jit_noinline
def sample_binomial(key: RandomKey, n: float, p: float) -> float:
    """Return the number of successes in ``n`` trials with success probability ``p``."""
    smaller_probability = min(p, 1 - p)
    if n * smaller_probability < 10:
        k = _sample_binomial_by_inversion(key, n, smaller_probability)
    else:
        k = _sample_binomial_by_rejection(key, n, smaller_probability)
    return k if p <= 0.5 else n - k


def _build_ziggurat() -> tuple[FloatArray, FloatArray]:
    """Return the edges and heights of 256 layers of equal area (Marsaglia and Tsang, 2000)."""
    tail_start, area = 3.6541528853610088, 0.00492867323399
    edges = [area / math.exp(-tail_start * tail_start / 2), tail_start]
    while len(edges) < 256:
        edges.append(math.sqrt(-2 * math.log(area / edges[-1] + math.exp(-(edges[-1] ** 2) / 2))))
    edge_array = np.array([*edges, 0.0])
    return edge_array, np.exp(-(edge_array**2) / 2)


_ZIGGURAT_EDGES, _ZIGGURAT_HEIGHTS = _build_ziggurat()


@jit_inline
def _sample_ziggurat_layer(random_bits: RandomKey) -> tuple[float, bool]:
    """Return an abscissa in a random layer, and whether it is accepted at every height."""
    layer = random_bits & RandomKey(255)
    x = (float(np.int64(random_bits) >> 32) + 0.5) * 2.0**-31 * float(_ZIGGURAT_EDGES[layer])
    return x, abs(x) < _ZIGGURAT_EDGES[layer + RandomKey(1)]


@jit_inline
def sample_normal(random_bits: RandomKey) -> float:
    """Return a standard normal variate. Bits 8 to 31 of ``random_bits`` remain for other uses."""
    x, is_inside = _sample_ziggurat_layer(random_bits)
    while not is_inside:
        layer, tail_start, attempt = random_bits & RandomKey(255), float(_ZIGGURAT_EDGES[1]), 3
        while layer == 0:
            tail_offset = (
                -math.log(bits_to_uniform(generate_bits(random_bits, attempt))) / tail_start
            )
            if tail_offset * tail_offset < -2 * math.log(
                bits_to_uniform(generate_bits(random_bits, attempt + 1))
            ):
                return math.copysign(tail_start + tail_offset, x)
            attempt += 2
        bottom, top = _ZIGGURAT_HEIGHTS[layer], _ZIGGURAT_HEIGHTS[layer + RandomKey(1)]
        if bottom + bits_to_uniform(generate_bits(random_bits, 1)) * (top - bottom) < math.exp(
            -x * x / 2
        ):
            return x
        random_bits = generate_bits(random_bits, 2)
        x, is_inside = _sample_ziggurat_layer(random_bits)
    return x


@jit_inline
def _unused_bits_to_uniform(random_bits: RandomKey) -> float:
    return (float(np.int64(random_bits >> RandomKey(8) & RandomKey(0xFFFFFF))) + 0.5) * 2.0**-24


@jit_inline
def _sample_gamma_root(random_bits: RandomKey, root: float) -> float:
    """Return r such that r³ / root is Gamma(root² + 1/3) (Marsaglia and Tsang, 2000)."""
    z, is_inside = _sample_ziggurat_layer(random_bits)
    # A squeeze test from the exact test's series: it nearly always accepts, and needs no logarithm.
    if (
        is_inside
        and z > -1.5 * root
        and (z * z) * (z * z) < 54 * root * root * _unused_bits_to_uniform(random_bits)
    ):
        return root + z * (1 / 3)
    return _sample_gamma_root_by_rejection(random_bits, root)


@jit_noinline
def _sample_gamma_root_by_rejection(random_bits: RandomKey, root: float) -> float:
    while True:
        z = sample_normal(random_bits)
        cube = (1 + z / (3 * root)) ** 3
        if cube > 0 and math.log1p(
            -_unused_bits_to_uniform(random_bits)
        ) < z * z / 2 + root * root * (1 - cube + math.log(cube)):
            return root + z / 3
        random_bits = generate_bits(~random_bits, 0)


@jit_inline
def sample_beta(random_bits: RandomKey, a: float, b: float) -> float:
    """Return a Beta(``a``, ``b``) variate, a ratio of Gamma variates. Requires shapes ≥ 1."""
    root_a, root_b = math.sqrt(a - 1 / 3), math.sqrt(b - 1 / 3)
    x, y = (
        _sample_gamma_root(random_bits, root_a),
        _sample_gamma_root(generate_bits(random_bits - _SPLITMIX_INCREMENT, 0), root_b),
    )
    x, y = x * x * (x * root_b), y * y * (y * root_a)
    return x / (x + y)

"""The tuning values of `sieve`, with a preset for short tables and one for long ones.

README.md gives the formulas in which they appear. The shapes' prior shares are in terms.py.
"""

from dataclasses import dataclass, field, replace

#: A table with more rows is binned, and summed over in blocks.
LONG_ROWS = 8000


@dataclass(frozen=True)
class PriorSettings:
    #: The number of terms is geometric: each has a successor with this probability.
    continuation: float = 0.85
    #: Where one feature acts, a few more are expected: each of the next `companions` multiplies
    #: the prior by `companion_odds`.
    companions: int = 5
    companion_odds: float = 2.0
    #: But the prior odds that a given further feature acts are at most these.
    highest_odds: float = 0.8
    #: The prior shares of terms on one to four features.
    order_shares: tuple[float, ...] = (0.72, 0.235, 0.04, 0.005)
    #: The Dirichlet concentration of the shares of orders, of shapes and of sizes.
    concentration: float = 0.7
    #: The smallest size of a term, as its expected chi-square. Smaller ones could not be told from
    #: none, and would let the prior alone make findings.
    smallest_size: float = 11.0
    #: Sizes rise by this factor, until a term's variance is `largest_size` times the noise's.
    size_ratio: float = 4.0
    largest_size: float = 30.0
    #: Above this squared correlation, two features are less likely to be used together.
    near_copy: float = 0.9
    #: The most functions in a model.
    capacity: int = 300
    #: The noise holds at least this share of the variance, since no shape fits exactly.
    noise_floor: float = 0.01
    #: With several classes, the noise's prior counts as this share of the rows, at the indicators'
    #: whole variance. A class that is almost separated would otherwise make its last rows decisive.
    #: With more features than rows it falls as sqrt(rows / features), or such tables give nothing.
    class_noise: float = 0.5
    #: The chi-square at which the heavy-tail correction is made: that of a borderline finding.
    #: The second is for a variance estimated on the term's own rows, which rises with it by chance.
    borderline: float = 25.0
    sandwich_borderline: float = 16.0


@dataclass(frozen=True)
class SearchSettings:
    chains: int = 4
    #: The steps of a chain from one draw to the next.
    thinning: int = 50
    #: Each round starts with the likelihood raised to this power, so that chains can leave a mode.
    tempering: float = 0.4
    #: Rounds end between these counts, once no feature's probability moves by `round_tolerance`.
    min_rounds: int = 4
    max_rounds: int = 8
    round_tolerance: float = 0.35
    #: Draws of each chain in a round, and after the last.
    round_draws: int = 120
    final_draws: int = 400
    #: Chains that differ by more on a feature's probability go on, up to `max_draws` each.
    chain_tolerance: float = 0.25
    max_draws: int = 1600
    #: A fit has not converged if a probability differs this much between chains or the last rounds.
    unconverged: float = 0.65
    #: Nor if its model is nearly full, with more columns than this.
    few_columns: int = 10
    #: A chain whose deviance is this far above the best chain's restarts from that one.
    restart_deviance: float = 100.0
    #: On up to `few_rows` rows and more features than that, a search can settle in one mode of
    #: many. If it took more than `min_rounds`, or its chains disagreed, this many short searches
    #: start afresh, as they do on any table if it has not converged. Together they count as much
    #: as it does.
    replicas: int = 2
    replica_rounds: int = 3
    few_rows: int = 300
    #: A term stays a candidate if this share of a round's draws hold it.
    kept_share: float = 0.02
    #: A term is proposed less often the more functions it has, since it costs more. With more than
    #: this many a chain could miss it for whole rounds, so positive log odds lift that.
    wide_term: int = 8
    #: After a round the working response is updated up to this many times, until the rows'
    #: information changes by at most the share `reweighting_tolerance`.
    reweightings: int = 3
    reweighting_tolerance: float = 0.0
    #: Whether each update refits two draws of each chain, or only rescales one's predictions.
    refits: bool = True


@dataclass(frozen=True)
class ScreenSettings:
    #: A round's new functions: as many as make their cross-products take `work` multiplications,
    #: within these bounds. Few rows leave many terms plausible, and make each cheap.
    work: float = 2e9
    functions: tuple[int, int] = (500, 1800)
    #: A term whose estimated log odds are lower is no candidate.
    lowest_log_odds: float = -12.0
    #: The table is scanned around this many draws. More only judge the nominees, and are added
    #: until all hold `judging_terms` terms.
    scanned_draws: int = 4
    judging_terms: int = 80
    #: Each member of a term is tried against this many of the features that best fit in its place,
    #: and of those with a squared correlation above `rival_similarity`.
    rivals: int = 12
    rival_similarity: float = 0.25
    #: The strongest features of a draw that are tried with every other, and in all their own pairs.
    anchors: int = 16
    paired_anchors: int = 8
    #: Terms that one scan nominates: of straight pairs, and of any other kind.
    nominees: int = 24
    curved_nominees: int = 4


@dataclass(frozen=True)
class ExactScanSettings:
    #: Functions on each side of a scan of curved pairs. The most promising features fill them.
    curved_width: int = 1024
    #: Every triple is searched in tables up to this wide. Wider tables get as much work, spent on
    #: the triples that hold one of the most promising features.
    triple_width: int = 256
    #: Products of four are searched among this many functions, of the most promising features.
    quadruple_width: int = 56
    #: All pairs are scanned up to this many times, but not on a residual whose squared correlation
    #: with a scanned one is above `same_residual`.
    full_scans: int = 3
    same_residual: float = 0.8
    #: With more features, that scan is most of a fit. It then waits for `cheap_rounds`, in which
    #: the residual loses what cheaper scans can find, and is repeated only if it found a term.
    very_wide: int = 8000
    cheap_rounds: int = 2


@dataclass(frozen=True)
class BinnedScanSettings:
    #: Rows sampled to estimate a nominee's products with the terms of a draw.
    sample_rows: int = 1500
    #: The most promising features that are tried in every shape, in curved pairs, and in triples.
    shaped_features: int = 16
    curved_features: int = 32
    tripled_features: int = 12
    #: The most promising columns that are paired with every other.
    paired_columns: int = 1024
    #: The share of a round's new functions that is kept for terms on features already in use.
    refining_share: float = 0.45
    #: In the queue of other terms, log odds above `certain` tie, and each better term on the same
    #: features takes off `repetition`.
    certain: float = 10.0
    repetition: float = 1.5


@dataclass(frozen=True)
class SetSettings:
    max_size: int = 25
    #: A set grows from a feature of at least this probability.
    lowest_seed: float = 0.03
    #: A member's squared correlation with the first is at least this.
    lowest_similarity: float = 0.1
    #: A member must add this much to the set's probability.
    lowest_gain: float = 0.004
    #: No finding is less likely than this, however much error the others leave to spend.
    lowest_probability: float = 0.6
    #: A set needs more, since the prior alone gives several columns a fair chance: its chance of
    #: error is that of one column over its size, but need not be under this.
    error_of_large: float = 0.15
    #: A false finding costs this much, where a true one is worth 1 / size.
    cost_of_error: float = 0.5
    #: The findings that are judged again are those at the first rate, and then at the second.
    judged: tuple[float, float] = (0.08, 0.5)

    def is_likely(self, probability: float, size: int) -> bool:
        return 1 - probability <= max((1 - self.lowest_probability) / size, self.error_of_large)


@dataclass(frozen=True)
class MisfitSettings:
    #: The rows that carry the Gaussian process, and the most findings that it is a function of.
    landmarks: int = 256
    inputs: int = 10
    #: An input's weight in the squared distance is its share of the variance to this power.
    relevance: float = 0.3
    #: A long table's tests use about this many rows, and all only where that leaves doubt.
    first_rows: int = 8000
    #: The prior log odds that the main terms fit, against the likeliest variance of the misfit.
    log_odds_against: float = 1.5
    #: Below this chi-square, misfit is ignored. It is `marked` from this share of what the terms
    #: explain, and at most the last.
    negligible: float = 1.5
    marked: float = 0.04
    largest_share: float = 0.2
    #: The process's variance is taken this many times in the tests, since the chains' terms have
    #: hidden some misfit, and since it is most like what a correlated feature would explain.
    inflation: float = 12.0
    #: With marked misfit, the share of a term's chi-square that may leak past the process is at
    #: most this times r²(1 - r)², where r is the share of the term that the process predicts.
    leak: float = 0.1
    #: What the process misses, as in a skewed column's tail, is taken for noise in this many
    #: directions. On a long table a correlated feature would otherwise be certain to explain it.
    leftover_dof: float = 2000.0
    #: That holds in full once the process predicts this share of the term.
    related: float = 0.1
    #: Marked misfit also takes this off every finding's log odds.
    doubt: float = 1.0
    #: The terms of a finding that are tried; how far the chains' log odds may exceed the best's.
    terms: int = 12
    largest_gap: float = 3.0
    #: A finding above this probability stays an input of the process.
    held: float = 0.4


@dataclass(frozen=True)
class StandInSettings:
    #: The prior odds of a rival that explains all of a straight effect, against the finding.
    odds: float = 8.0
    #: They fall with this power of the share that it explains.
    power: float = 4.0
    #: A rival combines at most this many functions, of at least this squared correlation with the
    #: effect. The ridge is this share of their largest eigenvalue.
    functions: int = 60
    lowest_likeness: float = 0.1
    #: It must also exceed the best that chance gives among so many functions of every feature.
    functions_tried: int = 10
    ridge: float = 0.02
    #: Misfit is taken to lie in this many directions, in which it adds to the noise.
    misfit_dof: float = 10.0
    #: With misfit, a feature whose squared correlation with the lead is above this is a rival too.
    near: float = 0.8
    #: A set takes in at most this many of its rival's features, until its chance is `enough`.
    added: int = 12
    enough: float = 0.99


@dataclass(frozen=True)
class InteractionSettings:
    #: An interaction must be this likely, and explain this share of the variance.
    probability: float = 0.95
    smallest_share: float = 0.005
    #: With over two classes it must also pass a likelihood-ratio test at this level, on at most
    #: this many rows.
    level: float = 1e-4
    max_rows: int = 20_000
    #: That test is made only where a rough score statistic reaches this share of its limit.
    screening_share: float = 0.8
    max_reported: int = 12


@dataclass(frozen=True)
class Settings:
    prior: PriorSettings = field(default_factory=PriorSettings)
    search: SearchSettings = field(default_factory=SearchSettings)
    screen: ScreenSettings = field(default_factory=ScreenSettings)
    #: Its kind decides the form of the basis too.
    scan: ExactScanSettings | BinnedScanSettings = field(default_factory=ExactScanSettings)
    sets: SetSettings = field(default_factory=SetSettings)
    misfit: MisfitSettings = field(default_factory=MisfitSettings)
    stand_ins: StandInSettings = field(default_factory=StandInSettings)
    interactions: InteractionSettings = field(default_factory=InteractionSettings)
    #: With a binned basis, the chains start from a search on this many rows.
    pilot_rows: int = 2000

    @property
    def pilot(self) -> "Settings":
        """Of that search: brief, and otherwise as for a short table."""
        return replace(
            self,
            search=SearchSettings(max_rounds=2, round_draws=self.search.round_draws),
            screen=ScreenSettings(functions=(250, 250)),
            scan=ExactScanSettings(),
        )


SHORT = Settings()
#: More rows leave fewer terms in doubt, and make each more expensive.
LONG = Settings(
    search=SearchSettings(
        min_rounds=1,
        round_draws=60,
        final_draws=200,
        kept_share=0.1,
        reweightings=6,
        reweighting_tolerance=0.1,
        refits=False,
    ),
    screen=ScreenSettings(
        work=8e9, functions=(100, 400), lowest_log_odds=-8.0, scanned_draws=1, judging_terms=0
    ),
    scan=BinnedScanSettings(),
)


def settings_for(n_rows: int) -> Settings:
    return SHORT if n_rows <= LONG_ROWS else LONG

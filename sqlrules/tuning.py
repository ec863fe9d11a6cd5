"""Every number that shapes the noise-tolerant search. docs/ has the measurements.

Sizes decide how hard the search works, never clocks, so that runs can be repeated.
"""

from typing import NamedTuple

# -- Copies of rows

# They matter if they are this share of some class's rows, and are copies of this many rows and of
# this share of its distinct ones. A few very common rows are a state, such as an empty account.
LEAST_COPIES, FEWEST_COPIED, LEAST_COPIED = 0.05, 5, 0.03
# A table with fewer distinct rows is a list of the possible cases, and a class with fewer may have
# a common divisor by chance.
FEWEST_DISTINCT = 20
SHORT_LIST, OFTEN = 100, 10  # so is one with fewer rows, each this often, that one code tells apart
CONFLICTING = 0.2  # equal rows are observations if this share of the average class conflicts,
CHANCE_SLACK, FEWEST_NEIGHBOURS = 3, 5  # or are this many times what so many neighbours suggest
MOST_RIVALS_OF_A_CODE = 3  # other columns often follow from a code, so few of its values count
MOST_PAIRED, NEIGHBOUR_CELLS = 20, 400_000  # of equal rows; of the rows searched for neighbours

# -- The sample

WHOLE_ROWS, SAMPLE_ROWS = 60_000, 20_000  # so many rows are searched whole, and more on these,
ROWS_A_CLASS, ROWS_A_SYMBOL = 60, 30  # or on enough for each class and each value of a column,
AMPLE_ROWS_A_CLASS = 2_000  # or, up to the size of a whole table, on this many for each class,
FEWEST_ROWS, MOST_ROWS, MOST_CELLS = 5_000, 400_000, 6_000_000  # within these bounds
MOST_SAMPLED = 0.8  # a sample that would be more of the table than this is all of it
RARE = 0.1  # a class with less than this part of an equal share gets cuts and protection of its own
# A plain draw keeps or drops equal rows together. It is redone if the average drawn row has this
# many equals, or if its size is off by this many standard deviations.
CLUMPING, DEVIATIONS = 1.5, 4
LITTLE_EVIDENCE = 0.05  # weights or groups that leave less of the rows are probably a mistake
LEAK_ERRORS = 0.02  # a column gives the class away if it leaves this share of a guess's errors

# -- The second sample

UNSURE_SHARE, UNSURE = 0.01, 0.8  # it is drawn if this share of rows gets a lower probability,
FOCUS_GROWTH = 2.5  # and is this many times as large as the first
# The rules may be sure and wrong, so every row keeps some doubt: more, within bounds, if that is
# what it takes to keep this many rows of the rarest class.
LEAST_DOUBT, MOST_DOUBT_OF_SURE_ROWS, RAREST_ROWS = 0.03, 0.2, 15
MOST_CLASSES_IN_SQL = 30  # for this and for thresholds, the engine works out every class's support

# -- Scales and stand-ins

MOST_BINS, FEWEST_BINS, BINS_IN_ALL = 256, 32, 32_000
MOST_SYMBOLS = 20_000
FEWEST_MISSING = 10  # fewer missing values always take the stand-in;
AMPLE_MISSING, FEW_MISSING_NATS = 30, 10.0  # under this many do, unless it fits so much worse;
AMPLE_MISSING_NATS = 3.0  # and more do if it fits this much better

# -- Whole numbers that are codes


class CodeBar(NamedTuple):
    """How much less rows of neighbouring values must agree in class than rows of equal ones."""

    deviations: float  # beyond chance
    changes: int  # as much as this many sharp thresholds would cause, with two classes
    disorder: float  # this share of what equal values agree more than any two
    effect: float  # this share of how often any two rows disagree


# Either of two bars will do. A small effect needs more proof, since a few customers who return with
# the same balance make one too.
CLEAR_CODE = CodeBar(6, 10, 0.6, 0.3), CodeBar(13, 10, 0.6, 0.02)
SURE_CODE = CodeBar(9, 15, 0.65, 0.4), CodeBar(20, 15, 0.65, 0.05)
SUSPECTED_CODE = (CodeBar(4, 6, 0.2, 0),)  # asked of a column's bins, before its values are read
MOST_SURPRISE = 9  # of one pair of neighbours, as a chi-square, so that a few prove nothing
FEWEST_CODES = 20  # thresholds can pick out fewer values one by one
ROWS_A_CODE, SAMPLED_ROWS_A_CODE = 4, 2  # on average, in the table and in the sample
LEAST_COMPARED = 0.15  # of the rows; an amount that is mostly zero has too few elsewhere

# -- Prices, in nats

CHANCE, CHANCE_A_LOG = 1.0, 0.1  # the best of many useless comparisons gains with their log
FIRST_IS_CHEAPER = 0.8  # a first comparison is chosen among far fewer than those that follow it
FEW_VALUES = 20  # with more values than this, one holds too few rows to matter by itself
# Among hundreds of classes, some always have two or three stray rows that look alike.
FEW_CLASSES, A_LOG_OF_CLASSES = 20, 2.0

# -- Growing and revising

SMOOTHING = 0.25  # added to each of a goal's two sums
PATHS, THOROUGH_PATHS = 4, 8  # for each class, in a round and in one that follows a stall
MOSTLY_UNEXPLAINED, BLIND_PATHS = 0.7, 120  # in all, after a stall with this share of the loss left
PATIENCE = 2  # steps past a path's best rule, to find blocks that pay only in pairs
CANDIDATES_A_PATH, CANDIDATES_A_TREE = 2, 60
TREE_DEPTH = 8
WORTH_SPLITTING = 1.5  # a tree's node must gain this many times the price of a comparison
CENTRING_TEMPERATURE = 1.5  # flattens the likelihood, as each threshold was picked for fitting
CENTRING_SLACK = 3.0  # the nats that centring a rule's thresholds may cost

# -- Boosting


class Stage(NamedTuple):
    only_trees: bool  # no paths are grown, unless the search stalls
    stop_at: float  # stop once a round adds less than this share of the stage's gains so far
    goal: int  # about how many cases a class's goal holds
    # On a large table nearly everything is significant, so a comparison must also matter: it must
    # gain this many nats for each row of the sample.
    matters: float = 1e-4
    # Chance finds more where more is unexplained, so prices start this many times higher.
    caution: float = 3.5


EXHAUSTIVE = Stage(only_trees=False, stop_at=0, goal=6_000)
FIRST_TREES = Stage(only_trees=True, stop_at=0.15, goal=12_000)
PATHS_AND_TREES = Stage(only_trees=False, stop_at=0.03, goal=6_000)
TREES = Stage(only_trees=True, stop_at=0.1, goal=12_000)
PILOT = Stage(only_trees=True, stop_at=0.015, goal=12_000, caution=1.5)
FOCUSED = Stage(only_trees=True, stop_at=0.1, goal=25_000, matters=2.5e-5, caution=1.5)
FEW_CELLS, MANY_CELLS = 150_000, 10_000_000  # cases by columns by goals, which choose the stages
# A goal must show each symbol several times, and all the goals must be quick to read together.
GOAL_A_SYMBOL, LEAST_GOAL, ALL_GOALS = 15, 200, 150_000
MOST_ROUNDS, SETTLING_ROUNDS = 100, 3
STALLED = 0.3  # a class that gains less than this share of a comparison's price in a round

# -- Stepwise selection and pruning

RIDGE = 0.3  # a Gaussian prior, which keeps a pure rule's weight finite and a weak rule's small
WORTH_TRYING = 0.5  # a candidate is tried if its estimated gain is this share of its price
DROPS_TO_TRY = 3
# A comparison is kept if it gains so many nats, and more with the log of the codes. That part is
# due in full once this share of the loss is unexplained.
KEEPING, NOISE = 0.8, 0.2
KEEPING_A_LOG = (0.6, 0.25)  # two classes, whose weak rules smoothing would have kept, and more
# Among many columns, boosting finds rules for the noise too, which then looks explained.
FEW_COLUMNS, A_LOG_OF_COLUMNS = 40, 2.0
BREVITY = 10.0  # a model may also lose so many nats to be e times smaller
PRUNING_PATIENCE = 0.05  # past the best model, pruning goes on for this share of its price
STRIDE = 0.03  # a model is judged each time that this share of its size has gone
CHANCE_SHARE = 0.4  # in noise, a rule or comparison gains this share of the log of the codes
FEWEST_FOUND, FOUND_FAULTS = 4, 0.2  # a rare class is found with these rows and so few faults
PRUNING_TOLERANCE = 0.05

# -- The smooth model of two classes

# It is tried from NOISE up, or from less with numbers, where that may be a slanted boundary.
NOISE_AMONG_NUMBERS = 0.15
SMOOTHING_MARGIN = 4.0  # it is used if it is so many nats likelier than proven rules alone
SMOOTHED_SHARE = 0.5  # its weights are final if the sample has this share of the rarer class
SMOOTHED_COLUMNS, BANDS, MOST_NAMED_BANDS = (
    48,
    24,
    60,
)  # a range's bands, and symbols with their own
WAVES = 8  # the cosines that make up the points of a range
CROSSED = 5  # the leading columns, whose mild interactions it has
FIRST_VARIANCE = 0.05  # of a column's factors, before it is fitted
POOLING = 1.0  # it is drawn to that of all columns, as if so many more factors had that
# In nats. Among columns that all have a say, a rule must gain what it takes to pick it.
PROOF_OF_A_RULE, PROOF_OF_A_COMPARISON = 6.0, 3.0
PROOF_SHARES = (0.3, 0.6, 1.0)  # asked in the first steps, whose estimates are rough
PROVEN_RIDGE = 1.0
SMOOTHING_STEPS, PRIOR_SWEEPS, SMOOTHING_TOLERANCE = 8, 3, 1.0
# A comparison must come so many nats closer to it, or so many for each row.
READING, READING_A_ROW = 0.05, 1e-5
# A rule counts as so many more, so that like symbols make one set, and so does each AND in it.
READING_A_RULE, READING_AN_AND = 0.25, 2.0

# -- The whole table

FEW_ERRORS, MOST_BOUNDS = 0.02, 40  # thresholds are placed on it for a model within both of these
THRESHOLD_REACH, THRESHOLD_SLACK = 2, 2  # by so many bins at most, and to gain so many nats
RARE_REACH = 24  # bins, for a list's nearly pure rule of a rare class, in a table with other noise
MOST_PATTERNS = 100_000  # that the final fit fetches
HEAVY_TAIL = 4.0  # there, the prior pulls no harder on a weight past this many nats
SHRINKAGES = [percent / 100 for percent in range(97, 50, -3)]  # tried on the weights, in turn
OPTIMISM = 2.0  # the nats by which each rule and comparison flatters the training rows
LEAST_WEIGHT = 0.05  # a rule that moves the odds by less than about 5% is not worth reading,
LEAST_GAIN = 3.0  # nor is one that gains fewer nats once the thresholds are placed
FINAL_TOLERANCE, CALIBRATION_TOLERANCE = 0.002, 5e-4
MOST_SWEEPS, SWEPT_PATTERNS = 30, 100_000_000  # classes are fitted in turn, as far as these allow

# -- An ordered list: what its answers earn


class Pass(NamedTuple):
    price: float  # a factor on the price of a comparison
    rounds: int  # at most, unless they still gain much


# A teacher is heard with so many classes, and with up to so many if the rewards are this few.
TAUGHT_CLASSES, MOST_TAUGHT_CLASSES, MOST_REWARDS = 10, 30, 100_000
# The share of a case's reward that comes from its label and not from the teacher, and the share of
# all rewards that made-up cases hold. Each is given for a clean table and for a noisy one.
LABEL_SHARES, MADE_UP_SHARES = (0.5, 0.15), (0.3, 0.5)
CLEAN, NOISY = 0.25, 0.5  # by the share of a guess's errors that the teacher leaves
ALL_CASES = (8_000, 16_000)  # with the made-up ones, likewise
MOST_MADE_UP, SWAPPED = 10, 25  # for each real case; the percent of its values that are another's
OUTDONE = 0.5  # no teacher is heard if one symbolic column leaves this share of its errors
LIKELIHOOD, LIKELIHOOD_POWER = 2.0, 2  # errors that a nat is worth, by that share to this power
WORTH_RATES, LEAST_LIKELIHOOD = 0.1, 0.1  # below this share only errors count; above, at least this
RARER_SHARES, RARER_FACTORS = (0.15, 0.3, 0.45), (1.4, 0.9, 0.4)  # on that, by the rarer class
RANKED_ERRORS = 600  # past so many errors, it is worth less
# Of more than two classes, one that has these rows and is mostly missed sets it.
WORTH_RANKING, MOSTLY_MISSED, LIKELIHOOD_OF_MANY = 20, 0.75, 0.5
SMOOTHING_ROWS = 1.5  # added to a line's sums, with the table's shares

# -- An ordered list: the search

# Chance moves the errors at a comparison's edge by about their root. The price is a factor on that
# root, and at least so many errors, which keeps a list from learning single rows by heart.
TAUGHT_PRICE, UNTAUGHT_PRICE = (0.55, 0.25), (1.1, 0.5)
THRESHOLD_PRICE = 0.6  # and this much for a threshold among many, added as a deviation is
LOWEST_FACTOR = 0.7  # on that least price, in any pass
CLASSES_POWER = 0.3  # with more classes, a rule's errors are spread over more edges
FIRST_COMPARISONS = 4  # added to a list's size, which is taken to be at least so many a class
PASSES = (Pass(2, 2), Pass(0.5, 3), Pass(1, 3))
# A pass ends once a round gains less than so many comparisons or this share of the errors. It goes
# on past its rounds while they gain this share.
SETTLED, FADED, STILL_GAINING = 0.5, 0.006, 0.05
BLIND_PRICE = 1.0
STRENGTH_MARGIN = 1.05  # on --min-strength, in a sample
PURE_PATHS, PURE_PATIENCE, LONGEST_PATH, PURE_SMOOTHING = 3, 3, 16, 0.1
MOST_AIMS, CLASSES_AN_AIM = 40, 8  # rules are grown for so many answers, once each has had a turn
RESERVE = 0.5  # of a case that is wrong either way, in the first pass over many classes' labels
FEWER_OTHERS = 4  # times fewer cases of other classes are read, where they are far more
LIFT = 3.0  # of a class's odds, in a segment that is grown for it
COARSE_BINS = 40  # that new blocks are chosen among, before their own bounds are revised
GROWING_CASES, REVISING_CASES = 2_000, 4_000  # about how many of them a rule's histograms read
MORE_FOR_RATES = 2  # times as many where likelihood counts, since every case then has a gain
HOPEFUL = 2.0  # a new rule is revised if it falls short by at most this many comparisons
OFFERS_A_TASK, PATHS_A_TASK, RULES_A_TASK, SPARE_RULES = 12, 62, 24, 40
SHIFTED = 0.05  # a rule is revised again once this share of its rows has changed

# -- An ordered list: its wording

PLAINER = 0.5  # the share of a comparison's price that a round or positive form may lose
PLAINER_IN_ALL, HALVINGS = 0.04, 3  # all may lose this share of the errors, or are tried in halves
# On the labels alone, a comparison must earn this share of its price. On a noisy table, one that
# refuses a value must earn this much more for each nat that it takes to pick the value.
IDLE, STRAY = 0.5, 0.75
MOST_NAMED = 12  # a longer set is not tried without each of its values
DISTINCT_CUTS = 32  # neighbouring cuts are so alike that more give chance no more to choose from
# A list is no accident if it gains its description's length and a margin, in nats. Of a long one,
# which was never chosen freely, a share is enough.
CHANCE_MARGIN, LONG_LIST, SHORT_LIST_NATS = 4.0, 0.7, 6.0
RULE_SHARES, BLIND_SHARE = (0.4, 0.7, 1.0), 1.2  # that each rule must gain until the list does,
NOISY_SHARE, LARGE_SHARE = 0.3, 1.2  # and in any case on a noisy table, whole or sampled

# -- The probabilities of an ordered list

# A line's shares are estimated as if it also had this many rows with the table's shares, and more
# for each comparison: the root of the errors at its edge, times a factor for a clean table and for
# pure noise, up to a limit.
PRIOR_ROWS, PRIOR_ROWS_AN_EDGE, MOST_PRIOR_ROWS = 0.7, (1.2, 5.5), 15.0
PRIOR_ROWS_A_THRESHOLD = 2.0  # and these, since chance can place one even on a clean table
CHANCE_NATS = 4.0  # but no more rows than it takes a line to gain this much for each comparison
MOST_RESCALING = 1.5  # of a class's odds on every line, to give it its share of the table again

# -- One class: the search


class FlagRound(NamedTuple):
    price: float  # a factor on the price of a comparison
    pull: float = 0.6  # how far the bar then moves towards the rate at the rules' edges
    is_checked: bool = False  # a table that is searched whole is counted, to correct the cases
    after_breaking_up: bool = False


FLAG_ROUNDS = (
    FlagRound(2, pull=1),
    FlagRound(1, is_checked=True),
    FlagRound(0.5, after_breaking_up=True),
    FlagRound(1, is_checked=True),
    FlagRound(1),
)
# Rules are broken up at these times the bar's odds, while a round adds this share to their worth.
BREAKING, BREAKING_ODDS, STILL_BREAKING = Pass(0.5, 6), 4, 0.02
SMOOTH_LABEL_SHARES = (0.5, 0.05)  # as LABEL_SHARES
PUREST_ROUNDS = 5  # that raise the bar, to say what precision can be had
FLAG_PATHS, FLAG_STAKE = 6, 0.1  # the latter is the share of the cases that sets the grain
FLAG_ERRORS = 0.2  # the errors that a unit of variance among the flagged rows is priced as
STRAY_CASES = (1.5, 0.25)  # the least price under a low bar, for a clean table and for a noisy one

# -- One class: the bar

BARS = 1e-6, 0.98
FIRST_ODDS, RETREAT = 2, 0.6  # times the table's odds; times its own, after a round with no rule
LEVEL_ODDS = 0.7  # it has at most these times the odds of the flagged rows,
HIGHEST_BUDGET_BAR = 0.85  # and no more than this, past which a teacher is often too sure
BETTER_THAN_REST, LEAST_LIFT = 1.25, 0.2  # and at least so many times the rest's, and the table's
EDGE_WINDOW = 1.3  # an edge is the rows within this factor of those that the demand has room for
LEAST_LEAD = 0.05  # of a precision over the bar, when it is worked out how many rows that allows

# -- One class: fitting the demand

AMPLE_BUDGET = 1.5  # rules past this many times the budget are dropped first
FRONTIER = 240  # about how many choices the knapsack keeps
A_CHANGE, A_DIGIT, A_NEW_BLOCK = 0.05, 0.15, 1.0  # what each adds to a size in comparisons
COUNTS, MOST_COUNTS = 3, 9  # of the whole table: once the demand is nearly spent, and otherwise
FULLY_SPENT, NEARLY_SPENT, MOSTLY_SPENT = 0.995, 0.95, 0.85  # below the last, it leaves room
FIRST_MARGIN = 0.002  # of the flagged rows, after a second count that fails the demand
NARROWING_NATS = (
    3.0  # that shedding rows must gain, and gain again for each comparison that it adds
)
# A rule's rate is too high by this part of a standard error, times the root of the log of the
# choices that it was picked from: so many a column, for each comparison.
LUCK, CHOICES_A_COLUMN = 0.26, 4
UNDECIDED_ROWS = 2  # for each comparison, in pure noise: half cases, added for that error
PRECISION_TOLERANCE = 0.005

# -- Time and memory

HISTOGRAM_ENTRIES = 1_000_000  # in one query's result
OFFSET_STEP = 0.2  # patterns whose rivals' supports agree to within so many nats are fitted as one
CHEAP_CURVATURE = 300_000  # past so many multiplications, a curvature is reused while it serves
NARROW_RULE = 5_000  # where a rule fires on fewer patterns, their places are kept
